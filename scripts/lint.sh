#!/bin/sh
# Runs every linter. Needs build/lint, configured with the tests, for clang-tidy.
set -eu
cd "$(dirname "$0")/.."

files() {
	pattern=$1
	shift
	find "$@" -type f -regextype posix-extended -regex "$pattern" -print0
}

tool() {
	command -v "$1-14" || echo "$1"
}

files '.*\.(c|h|cpp)' src include plugins tests bench examples | xargs -0 "$(tool clang-format)" --dry-run -Werror
files '.*\.c' src tests/unit tests/oracle |
	xargs -0 -n 1 -P "$(nproc)" "$(tool clang-tidy)" --quiet --extra-arg=-fno-caret-diagnostics -p build/lint
files '.*\.sh|\.ci/run' scripts tests bench examples .ci | xargs -0 shellcheck
flake8 bench tests
MYPYPATH=tests mypy --strict --cache-dir build/mypy bench/*.py

# The engine shares its process with the program, whose errno, heap and registers libc would touch.
imports=$(nm -D --undefined-only build/lint/everycall-engine |
	awk '$1 == "U" && $2 !~ /^(Zydis|__libc_start_main)/ { print $2 }')
if [ -n "$imports" ]; then
	echo "The engine must not call the C library: $imports" >&2
	exit 1
fi
