#!/bin/sh
# Usage: pip.sh FOLDER PACKAGE...
# Installs wheels into a virtual environment, so that its programs are in FOLDER/bin.
set -eu
folder=$1
shift
python3 -m venv "$folder"

echo "Installing $* with pip."
PIP_USER=0 "$folder/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check --only-binary :all: "$@"
