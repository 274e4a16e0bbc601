#!/bin/sh
gcc -O2 kernels.c -o kernels -lm
cat /usr/include/*.h /usr/include/linux/*.h | head -c 4000000 >text.txt
for _ in $(seq 16); do cat text.txt; done >long.txt
gzip -1 <long.txt >long.gz
