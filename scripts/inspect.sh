#!/bin/sh
# Usage: inspect.sh ARTIFACTS
# Opens DuckDB with the views of the newest run with its corpus and lab, or of a corpus made since.
set -eu
case $1 in
/*) artifacts=$1 ;;
*) artifacts=$PWD/$1 ;;
esac

newer() { [ -n "$(find "$1/views.sql" -newer "$2/views.sql")" ]; }

corpus=
for folder in "$artifacts"/seed-*; do
    [ -f "$folder/views.sql" ] || continue
    if [ -z "$corpus" ] || newer "$folder" "$corpus"; then corpus=$folder; fi
done

# A run's name starts with its time, so the last one is the newest.
run=
for folder in "$artifacts"/runs/*; do
    if [ -f "$folder/views.sql" ]; then run=$folder; fi
done

own=
if [ -n "$run" ] && [ -f "$run/results.json" ]; then
    own=$(sed -nE 's/.*"corpus_folder": *"(([^"\\]|\\.)*)".*/\1/p' "$run/results.json" | sed -E 's/\\(.)/\1/g')
    if [ -f "$own/views.sql" ] && { [ -z "$corpus" ] || ! newer "$corpus" "$run"; }; then corpus=$own; fi
fi

# The run's own lab if it had one, or else the newest.
lab=
for folder in "$corpus"/labs/*; do
    [ -f "$folder/views.sql" ] || continue
    if [ -n "$run" ] && grep -qs "\"key\": *\"${folder##*/}\"" "$run/record.json"; then
        lab=$folder
        break
    fi
    if [ -z "$lab" ] || newer "$folder" "$lab"; then lab=$folder; fi
done

if [ -z "$corpus$run" ]; then
    echo "There is no corpus in $1. Make one with 'make corpus' or 'make bench-search'." >&2
    exit 1
fi
duckdb=$(scripts/duckdb.sh)

printf 'corpus: %s\nrun:    %s\n' "${corpus:-"none; 'make corpus' makes one"}" "${run:-none}" >&2
if [ -n "$corpus" ] && [ -n "$own" ] && [ "${own##*/}" != "${corpus##*/}" ]; then
    printf 'That run used another corpus: %s\n' "$own" >&2
fi

# SQL doubles a quote inside a string, while a dot command escapes it with a backslash.
set_variable() { printf "SET VARIABLE %s = '%s'" "$1" "$(printf %s "$2" | sed "s/'/''/g")"; }
read_views() { printf '.read "%s/views.sql"' "$(printf %s "$1" | sed 's/["\\]/\\&/g')"; }

set --
[ -z "$corpus" ] || set -- -cmd "$(set_variable corpus "$corpus")" -cmd "$(read_views "$corpus")"
[ -z "$lab" ] || set -- "$@" -cmd "$(read_views "$lab")"
[ -z "$run" ] || set -- "$@" -cmd "$(set_variable run "$run")" -cmd "$(read_views "$run")"
exec "$duckdb" "$@"
