#!/bin/sh -e
moc benchmarks.cpp -o benchmarks.moc
# shellcheck disable=SC2046 # One word for each flag.
g++ -O2 -fPIC benchmarks.cpp $(pkg-config --cflags --libs Qt5Test) -o benchmarks
