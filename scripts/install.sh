#!/bin/sh
# Usage: install.sh PROGRAM CACHE ROUTE...
# Prints the bin folder of PROGRAM in CACHE. If it is not there yet, tries the routes in order:
# scripts/install/PROGRAM-ROUTE.sh fills the empty folder that it is given, or fails.
set -eu
program=$1 cache=$2
shift 2
link=$cache/$program

# Synapse has no --version.
starts() {
    if [ "$program" = synapse_homeserver ]; then "$1" --help >/dev/null; else "$1" --version >&2; fi
}

# A conda environment cannot be renamed, so every attempt has a folder of its own, and the link to it
# is made last. That also keeps two installs at once apart.
if [ ! -x "$link/bin/$program" ]; then
    umask 022
    mkdir -p "$cache"
    echo "Found no $program; installing it in $link." >&2
    attempt=
    trap 'rm -rf "$attempt"' EXIT
    trap 'trap "" HUP INT TERM; exit 130' HUP INT TERM
    for route; do
        attempt=$(mktemp -d "$link.XXXXXX")
        chmod 755 "$attempt"
        # Standard input may hold the user's SQL, and standard output is for results.
        if "scripts/install/$program-$route.sh" "$attempt" </dev/null >&2 && starts "$attempt/bin/$program"; then
            complete=$attempt attempt=
            ln -sfn "$complete" "$link"
            break
        fi
        rm -rf "$attempt"
    done
    [ -x "$link/bin/$program" ]
fi
printf '%s\n' "$link/bin"
