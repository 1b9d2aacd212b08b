#!/bin/sh
# Usage: gate-trial.sh SEARCHBENCH SCENARIO FOLDER FIRST LAST
# Counts how often a comparison fails. Each of the rounds FIRST to LAST replays the scenario three times:
# as a baseline, unchanged, and with the reference server slowed by half. FOLDER keeps the runs, and must
# hold the scenario's load: searchbench load SCENARIO --artifacts FOLDER
set -eu
searchbench=$1 scenario=$2 folder=$3

replay() {
    name=$1
    shift
    status=0
    "$searchbench" replay "$scenario" --artifacts "$folder" "$@" >"$folder/$name.log" 2>&1 || status=$?
    results=$(sed -n 's/^results: //p' "$folder/$name.log")
    mv "$(dirname "${results:?see $folder/$name.log}")" "$folder/$name"
    echo "$name exits $status: $(grep '^messages.p95_ms' "$folder/$name.log")"
}

for round in $(seq "$4" "$5"); do
    replay "baseline-$round"
    replay "unchanged-$round" --baseline "$folder/baseline-$round"
    replay "slowed-$round" --baseline "$folder/baseline-$round" --fault slow
done
