#!/bin/sh
exec scripts/install/conda.sh "$1" deno=2
