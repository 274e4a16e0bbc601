#!/bin/sh
g++ -g -O2 -pthread allocations.cpp -o allocations
