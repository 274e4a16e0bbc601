#!/bin/sh
# Usage: build.sh DIRECTORY
# Compiles the seed in the forms of debug information that the readers know.
set -eu
out=$1
build() {
	name=$1
	shift
	"$@" -O2 -shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro -o "$out/$name" \
		"$(dirname "$0")/shapes.cpp"
}
build gcc-5 g++ -gdwarf-5
build gcc-4 g++ -gdwarf-4
build packed g++ -g -gz
build stripped g++ -s
build clang-5 clang++ -gdwarf-5
