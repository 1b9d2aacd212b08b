#!/bin/sh
# Prints the DuckDB program to use, after installing one if there is none.
set -eu

if [ -n "${SEARCHBENCH_DUCKDB-}" ]; then
    printf '%s\n' "$SEARCHBENCH_DUCKDB"
elif ! command -v duckdb; then
    if ! bin=$(scripts/install.sh duckdb "$PWD/.cache" conda pip apt); then
        echo 'Could not install DuckDB. Put its command-line program on PATH, name it in' \
            'SEARCHBENCH_DUCKDB, or install micromamba or pip and try again.' >&2
        exit 1
    fi
    printf '%s\n' "$bin/duckdb"
fi
