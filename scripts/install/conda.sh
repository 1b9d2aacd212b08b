#!/bin/sh
# Usage: conda.sh FOLDER PACKAGE...
# Installs conda-forge packages so that their programs are in FOLDER/bin.
set -eu
conda=$(command -v micromamba || command -v mamba || command -v conda)
folder=$1
shift

echo "Installing $* from conda-forge with $conda."
# The variables keep downloads out of the user's home.
CONDA_PKGS_DIRS=$folder/downloads XDG_CACHE_HOME=$folder/downloads \
    "$conda" create --yes --quiet --prefix "$folder/env" --override-channels --channel conda-forge "$@"
rm -rf "$folder/downloads"
ln -s env/bin "$folder/bin"
