#!/bin/sh
# What the Python peers import, and what checks them.
exec scripts/install/pip.sh "$1" numpy pyarrow pyarrow-stubs mypy ruff
