#!/bin/sh
# Usage: tidy.sh BUILD FILE
# Runs clang-tidy on a file, unless it has passed before and nothing has changed since. A change
# to a header or a flag shows as a newer object in BUILD.
set -eu
build=$1
file=$2
passed=$build/tidied/$file
name=${file##*/}

if [ -f "$passed" ]; then
	changed=$(find "$build" "$file" .clang-tidy -newer "$passed" \
		\( -name "$name.o" -o -path "$file" -o -name .clang-tidy \))
	[ -n "$changed" ] || exit 0
fi
"$(command -v clang-tidy-14 || echo clang-tidy)" --quiet --extra-arg=-fno-caret-diagnostics -p "$build/tidied" "$file"
mkdir -p "${passed%/*}"
touch "$passed"
