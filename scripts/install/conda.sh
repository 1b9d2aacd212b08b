#!/bin/sh
# Usage: conda.sh FOLDER PACKAGE
# Installs a conda-forge package so that its programs are in FOLDER/bin.
set -eu
conda=$(command -v micromamba || command -v mamba || command -v conda)

echo "Installing $2 from conda-forge with $conda."
# The variables keep downloads out of the user's home.
CONDA_PKGS_DIRS=$1/downloads XDG_CACHE_HOME=$1/downloads \
    "$conda" create --yes --quiet --prefix "$1/env" --override-channels --channel conda-forge "$2"
rm -rf "$1/downloads"
ln -s env/bin "$1/bin"
