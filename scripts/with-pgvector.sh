#!/bin/sh
# Usage: with-pgvector.sh SEARCHBENCH COMMAND...
# Becomes COMMAND, after providing a PostgreSQL with pgvector if the binary SEARCHBENCH finds none.
set -eu
searchbench=$1
shift

# What the user named is never replaced: if it is wrong, the binary says why.
if [ -z "${SEARCHBENCH_DATABASE_URL-}${SEARCHBENCH_POSTGRES_BIN-}" ] &&
    ! "$searchbench" postgres-bin --pgvector >/dev/null 2>&1; then
    if ! SEARCHBENCH_POSTGRES_BIN=$(scripts/install.sh postgres "$(scripts/open-cache.sh)/pgvector" pgvector); then
        echo 'Could not install PostgreSQL with pgvector. Install both, name the folder of that initdb in' \
            'SEARCHBENCH_POSTGRES_BIN, or install micromamba and try again.' >&2
        exit 1
    fi
    export SEARCHBENCH_POSTGRES_BIN
fi
exec "$@"
