#!/bin/sh
# Usage: tests/fuzz/run.sh SECONDS [NAME...]
# Runs each target fuzz_NAME.c, or all of them, under ASan and UBSan, starting from the files in
# seeds/NAME, or from those that its build.sh makes. The corpus, the logs and any input that fails
# are kept in build/fuzz.
set -eu
cd "$(dirname "$0")/../.."
seconds=${1:?give the seconds for each target}
shift
if [ $# = 0 ]; then
	for source in tests/fuzz/fuzz_*.c; do
		name=${source#tests/fuzz/fuzz_}
		set -- "$@" "${name%.c}"
	done
fi

build=build/fuzz
cmake -S . -B $build -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang -DEVERYCALL_FUZZ=ON
for name; do
	cmake --build $build --target "fuzz_$name"
done

for name; do
	corpus=$build/corpus/$name
	mkdir -p "$corpus"
	seeds=tests/fuzz/seeds/$name
	if [ -x "$seeds/build.sh" ]; then
		"$seeds/build.sh" "$corpus"
	else
		cp "$seeds"/* "$corpus"
	fi
	if ! "$build/fuzz_$name" -max_total_time="$seconds" -timeout=20 -close_fd_mask=3 \
		-artifact_prefix="$build/$name-" "$corpus" 2>"$build/$name.log"; then
		tail -n 60 "$build/$name.log" >&2
		exit 1
	fi
	echo "$name: $(tail -n 1 "$build/$name.log"), no finding"
done
