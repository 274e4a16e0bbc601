#!/bin/sh -e
# Runs once, in a scratch copy of this directory.
gcc -O2 -g -pthread busy.c -o busy
gcc -O2 -g replace.c -o replace
