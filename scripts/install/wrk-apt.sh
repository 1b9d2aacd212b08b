#!/bin/sh
# Installs wrk behind a wrapper that supplies its libraries, and that succeeds for --version, as wrk does not.
set -eu
scripts/install/apt.sh "$1" wrk

mkdir "$1/bin"
cat >"$1/bin/wrk" <<'END'
#!/bin/sh
folder=${0%/*}/..
if [ "${1-}" = --version ]; then
    "$folder/run" "$folder/root/usr/bin/wrk" --version | grep '^wrk '
else
    exec "$folder/run" "$folder/root/usr/bin/wrk" "$@"
fi
END
chmod +x "$1/bin/wrk"
