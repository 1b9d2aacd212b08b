#!/bin/sh
# Prints the folder to install a server in. Under root it may run as nobody, who must be able to
# enter every folder on the way to its files.
set -eu
umask 022
mkdir -p .cache
cache=$(cd -P .cache && pwd)

if [ "$(id -u)" = 0 ]; then
    folder=$cache
    while [ -n "$folder" ]; do
        if [ -z "$(find "$folder" -prune -perm -001)" ]; then
            cache=/var/cache/searchbench
            echo "The user nobody cannot enter $folder, so servers are kept in $cache." >&2
            break
        fi
        folder=${folder%/*}
    done
fi
printf '%s\n' "$cache"
