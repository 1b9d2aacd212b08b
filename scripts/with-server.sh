#!/bin/sh
# Usage: with-server.sh TARGET COMMAND...
# Becomes COMMAND, after putting the program of a built-in TARGET on PATH if it is not there.
set -eu
case $1 in
synapse) program=synapse_homeserver route=pip needs='Python 3.10 or newer with venv' ;;
opensearch | meilisearch | gitea) program=$1 route=conda needs='micromamba, mamba or conda' ;;
redmine) program=$1 route=apt needs='the apt sources of Debian 12' ;;
*) program= ;;
esac
shift

if [ -n "$program" ] && ! command -v "$program" >/dev/null; then
    cache=$(scripts/open-cache.sh)
    if ! bin=$(scripts/install.sh "$program" "$cache" "$route"); then
        echo "Could not install $program, which needs $needs. Install that, or put $program on PATH." >&2
        exit 1
    fi
    export PATH="$bin:$PATH"
fi
exec "$@"
