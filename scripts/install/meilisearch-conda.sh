#!/bin/sh
exec scripts/install/conda.sh "$1" meilisearch=1.5.1
