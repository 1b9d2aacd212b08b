#!/bin/sh
exec scripts/install/conda.sh "$1" gitea=1.25.5
