#!/bin/sh
# Usage: run.sh EVERYCALL. Prints the figures of docs/performance.md, and fails if one misses its target.
here=$(dirname "$0")
tool="'$1' count -q"
status=0

step() {
	printf '\n== %s\n' "$1"
	script=$2
	shift 2
	python3 -B "$here/$script" --tool "$tool" "$@" || status=1
}

step "Speed, against native and Callgrind" count_speed.py --peer 'valgrind -q --tool=callgrind' \
	--max-geomean 2.5 --max-worst 4 --min-speedup 18
step "Runtimes that generate code or switch stacks" count_speed.py --workloads "$here/runtimes" \
	--runs 3 --max-worst 5
step "Options, against native" options.py
step "Start-up, memory and threads" overheads.py
step "Agreement with Callgrind" agree.py
exit $status
