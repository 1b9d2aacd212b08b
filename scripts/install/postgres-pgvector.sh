#!/bin/sh
exec scripts/install/conda.sh "$1" postgresql=18 'pgvector>=0.8'
