#!/bin/sh
# Usage: print-skips.sh BUILD. Shows what the last CTest run skipped, which CTest itself hides.
grep -hE "^SKIP |\.\.\. skipped " "$1/Testing/Temporary/LastTest.log" | sort -u
