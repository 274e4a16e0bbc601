#!/bin/sh
# Usage: lint.sh BUILD
# Runs every linter, the quick ones first, and fails if any did. BUILD is complete, with the tests.
set -u
cd "$(dirname "$0")/.." || exit
build=$1

files() {
	pattern=$1
	shift
	find "$@" -type f -regextype posix-extended -regex "$pattern" -print0
}

status=0
scripts/check-layers.sh || status=1
scripts/check-symbols.sh "$build" || status=1
files '.*\.(c|h|cpp)' src include packaging plugins tests bench examples |
	xargs -0 "$(command -v clang-format-14 || echo clang-format)" --dry-run -Werror || status=1
files '.*\.(sh|bash)|\.ci/run' scripts tests bench examples packaging plugins web .ci |
	xargs -0 shellcheck || status=1
flake8 bench tests || status=1
MYPYPATH=tests/support mypy --strict --cache-dir "$build/mypy" bench/*.py || status=1
web/lint.sh || status=1
# One command for each file: clang-tidy 14 misses va_start when it reads a file a second time.
mkdir -p "$build/tidied"
python3 -c 'import json, sys; print(json.dumps(list({c["file"]: c for c in json.load(sys.stdin)}.values())))' \
	<"$build/compile_commands.json" >"$build/tidied/compile_commands.json" || status=1
files '.*\.c' src tests/unit tests/count/oracle | xargs -0 -n 1 -P "$(nproc)" scripts/tidy.sh "$build" || status=1
plugins/lint.sh "$build" || status=1
exit $status
