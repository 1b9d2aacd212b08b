#!/bin/sh
# Usage: with-postgres.sh SEARCHBENCH COMMAND...
# Becomes COMMAND, after providing a PostgreSQL if the binary SEARCHBENCH finds none.
set -eu
searchbench=$1
shift

# What the user named is never replaced: if it is wrong, the binary says why.
if [ -z "${SEARCHBENCH_DATABASE_URL-}${SEARCHBENCH_POSTGRES_BIN-}" ] &&
    ! "$searchbench" postgres-bin >/dev/null 2>&1; then
    cache=$(scripts/open-cache.sh)
    if ! SEARCHBENCH_POSTGRES_BIN=$(scripts/install.sh postgres "$cache" conda apt brew); then
        echo 'Could not install PostgreSQL. Install version 15 or newer, name the folder of its' \
            'initdb in SEARCHBENCH_POSTGRES_BIN, or install micromamba and try again.' >&2
        exit 1
    fi
    export SEARCHBENCH_POSTGRES_BIN
fi
exec "$@"
