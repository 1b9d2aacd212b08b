#!/bin/sh
# Usage: tool.sh PROGRAM
# Prints the path of a peer of `make bench`, a linter or a tool of the tests, after installing it if there is none.
set -eu
case $1 in
k6 | deno | openssl) route=conda needs='micromamba, mamba or conda' ;;
tpchgen-cli | python) route=pip needs='Python 3.11 or newer with venv' ;;
wrk | pgbouncer) route=apt needs=apt ;;
*)
    echo "There is no way to install $1." >&2
    exit 2
    ;;
esac

# A Python on PATH may lack the packages.
if [ "$1" = python ] || ! command -v "$1"; then
    if ! bin=$(scripts/install.sh "$1" "$PWD/.cache" "$route"); then
        echo "Could not install $1, which needs $needs." >&2
        exit 1
    fi
    printf '%s\n' "$bin/$1"
fi
