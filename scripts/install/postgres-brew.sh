#!/bin/sh
# Homebrew installs into its own prefix only, so the folder just gets a link.
set -eu
command -v brew >/dev/null

echo 'Installing postgresql@18 with Homebrew, into its own prefix.'
brew install postgresql@18
ln -s "$(brew --prefix postgresql@18)/bin" "$1/bin"
