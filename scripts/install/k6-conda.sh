#!/bin/sh
exec scripts/install/conda.sh "$1" k6=1.2.3
