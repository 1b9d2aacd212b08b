#!/bin/sh
# Takes the program out of the DuckDB Foundation's wheel. It needs no Python to run.
set -eu
python3 -m pip --version >/dev/null 2>&1

echo 'Installing duckdb-cli with pip.'
PIP_USER=0 PIP_REQUIRE_VIRTUALENV=0 PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet \
    --no-cache-dir --disable-pip-version-check --no-deps --only-binary :all: --target "$1/wheel" duckdb-cli
mkdir "$1/bin"
mv "$1/wheel/duckdb_cli/duckdb" "$1/bin"
chmod +x "$1/bin/duckdb"
rm -rf "$1/wheel"
