#!/bin/sh
# Debian 12 has no DuckDB package, but it has pip, which is unpacked for as long as the download takes.
set -eu
python=$1/python
scripts/install/apt.sh "$python" python3-pip

PATH=$python/root/usr/bin:/usr/bin:$PATH PYTHONPATH=$python/root/usr/lib/python3/dist-packages \
    "$python/run" scripts/install/duckdb-pip.sh "$1"
rm -rf "$python"
