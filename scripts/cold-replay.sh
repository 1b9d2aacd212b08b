#!/bin/sh
# Usage: cold-replay.sh SEARCHBENCH FOLDER [ARGUMENT...]
# Replays a load whose database is not in the page cache, and prints the slowest queries of all phases.
# Fails if the replay does, or if a query took over a second. Needs GNU dd, and FOLDER must hold a load
# in a local PostgreSQL: searchbench load --artifacts FOLDER
set -eu
searchbench=$1
folder=$2
shift 2
duckdb=$(scripts/duckdb.sh)

databases() { sed -n 's/^ *"workspace": "\(.*\)",$/\1/p' "$folder"/loads/*/state.json; }

# dd calls posix_fadvise, which drops only the pages that are on disk already.
drop() {
    databases | while read -r database; do
        find "$database" -type f -path '*/base/*' -size "$1" -exec dd if={} iflag=nocache count=0 status=none \;
    done
}

if [ -z "$(databases)" ]; then
    echo "$folder holds no load in a local PostgreSQL. Make one: searchbench load --artifacts $folder" >&2
    exit 2
fi
databases | while read -r database; do find "$database" -type f -exec sync {} +; done
drop +0

# A replay starts by counting the rows, which caches them again. So the large files are dropped until
# it ends; a process for each small one would disturb it.
while sleep 5 && kill -0 $$; do drop +1M || true; done >/dev/null 2>&1 &
dropping=$!
status=0
"$searchbench" replay --artifacts "$folder" "$@" || status=$?
kill "$dropping"

# The name of a run starts with its time.
for run in "$folder"/runs/*/; do newest=$run; done
cd "$newest"
"$duckdb" -bail -cmd '.read views.sql' -c "
    SELECT phase, class, query, page, status, elapsed_ms FROM history ORDER BY elapsed_ms DESC LIMIT 5;
    SELECT error(count(*) || ' queries took over a second') FROM history WHERE elapsed_ms > 1000 HAVING count(*) > 0"
exit "$status"
