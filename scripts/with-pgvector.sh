#!/bin/sh
# Usage: with-pgvector.sh SEARCHBENCH COMMAND...
# Becomes COMMAND, after providing a PostgreSQL with pgvector if the binary SEARCHBENCH finds none.
set -eu
searchbench=$1
shift

has_pgvector() {
    bin=$("$searchbench" postgres-bin 2>/dev/null) &&
        shared=$("$bin/pg_config" --sharedir 2>/dev/null) && [ -f "$shared/extension/vector.control" ]
}

# What the user named is never replaced: if it is wrong, the binary says why.
if [ -z "${SEARCHBENCH_DATABASE_URL-}${SEARCHBENCH_POSTGRES_BIN-}" ] && ! has_pgvector; then
    if ! SEARCHBENCH_POSTGRES_BIN=$(scripts/install.sh postgres "$(scripts/open-cache.sh)/pgvector" pgvector); then
        echo 'Could not install PostgreSQL with pgvector. Install both, name the folder of that initdb in' \
            'SEARCHBENCH_POSTGRES_BIN, or install micromamba and try again.' >&2
        exit 1
    fi
    export SEARCHBENCH_POSTGRES_BIN
fi
exec "$@"
