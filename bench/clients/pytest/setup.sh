#!/bin/sh -e
# pytest-codspeed and its Python, from conda-forge.
command -v micromamba >/dev/null || { echo "pytest-codspeed is installed with micromamba; put that on PATH." >&2 && exit 1; }
micromamba create --yes --quiet --prefix "$PWD/environment" --channel conda-forge pytest-codspeed=4.0
