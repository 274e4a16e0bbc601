#!/bin/sh
gcc -g -O2 churn.c -o churn
g++ -g -O2 -pthread containers.cpp -o containers
