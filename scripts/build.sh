#!/bin/sh
# Usage: build.sh BINARY [--if-changed]
# Builds the release binary. --if-changed leaves cargo out while no source is newer than the last
# build, because even an idle cargo takes a noticeable share of the time that a corpus needs.
set -eu
stamp=$1.stamp

if [ "${2-}" = --if-changed ] && [ -x "$1" ] && [ -f "$stamp" ] &&
    changed=$(find Cargo.toml Cargo.lock gen runner shared -newer "$stamp") && [ -z "$changed" ]; then
    exit
fi

# The stamp dates from the start, so that an edit made during the build counts as a change.
started=$(mktemp)
trap 'rm -f "$started"' EXIT
trap 'exit 130' HUP INT TERM
cargo build --release --locked >&2 </dev/null
mv -f "$started" "$stamp"
