#!/bin/sh
exec scripts/install/conda.sh "$1" 'openssl>=3.2'
