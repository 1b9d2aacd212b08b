#!/bin/sh
# Installs Synapse and its PostgreSQL driver into a virtual environment.
set -eu
python3 -m venv "$1/env"

echo 'Installing matrix-synapse with pip.'
PIP_USER=0 "$1/env/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check --prefer-binary \
    matrix-synapse==1.167.1 psycopg2-binary
mkdir "$1/bin"
ln -s ../env/bin/synapse_homeserver "$1/bin"
