#!/bin/sh
# Usage: dist.sh BINARY FOLDER
# Packs the binary with its manual and shell completions into FOLDER, and prints the archive's path.
set -eu
binary=$1 folder=$2
version=$("$binary" --version)
name=searchbench-${version##* }-$(rustc -vV | sed -n 's/^host: //p')

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
trap 'exit 130' HUP INT TERM
mkdir -p "$stage/$name/completions" "$folder"
cp -R "$binary" README.md CHANGELOG.md LICENSE docs "$stage/$name"
"$binary" completions bash >"$stage/$name/completions/searchbench.bash"
"$binary" completions zsh >"$stage/$name/completions/_searchbench"
"$binary" completions fish >"$stage/$name/completions/searchbench.fish"
chmod -R a+rX "$stage/$name"

tar -czf "$stage/archive" -C "$stage" "$name"
mv -f "$stage/archive" "$folder/$name.tar.gz"
printf '%s\n' "$folder/$name.tar.gz"
