#!/bin/sh
# Usage: run.sh EVERYCALL. Prints the figures of docs/performance.md, and fails if one misses its target.
here=$(dirname "$0")
tool="'$1' count -q"
status=0
unset DEBUGINFOD_URLS

step() {
	printf '\n== %s\n' "$1"
	script=$2
	shift 2
	python3 -B "$here/$script" --tool "$tool" "$@" || status=1
}

step "Speed, against native and Callgrind" count_speed.py --peer 'valgrind -q --tool=callgrind' \
	--max-geomean 2 --max-worst 3 --min-speedup 18
step "Runtimes that generate code or switch stacks" count_speed.py --workloads "$here/runtimes" \
	--runs 3 --max-worst 5
step "Speed with --stacks" count_speed.py --tool "$tool --stacks" --max-geomean 2.5 --max-worst 5
step "Speed with --heap" count_speed.py --tool "$tool --heap" --max-geomean 3
step "Allocations, against heaptrack" heap.py
step "Options, against native" options.py
step "What CI services add to cache simulation" simulation.py
step "CodSpeed's clients, against Valgrind" clients.py --only pytest,tinybench --runs 2 --min-speedup 4
step "Start-up, memory and threads" overheads.py
step "Agreement with Callgrind" agree.py
step "Reading profiles" report_speed.py
step "Tracing" trace_speed.py
step "Trace memory" trace_memory.py
step "PGO" pgo.py

printf '\n== The viewer\n'
node "$here/view_speed.js" "$1" || status=1

caches='--cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64'
tool="$tool $caches"
step "Cache simulation, against native and Callgrind" count_speed.py --runs 2 \
	--peer "valgrind -q --tool=callgrind $caches" --max-geomean 12 --min-speedup 8
tool="$tool --branch-sim=yes --cpu=haswell"
step "Agreement of the simulations" agree.py --peer "valgrind -q --tool=callgrind $caches --branch-sim=yes"
exit $status
