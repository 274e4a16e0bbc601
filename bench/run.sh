#!/bin/sh
# Usage: run.sh EVERYCALL [STEP...]
# Prints the figures of docs/performance.md, and fails if one misses its target. A target is an option
# below, or a constant in the step's script. The step "quick", which is the default, and the step
# "slow" stand for these lists.
quick='count runtimes transfers growth starts first-starts options allocations cycles-fit skipping
	overheads report trace trace-memory pgo view'
slow='callgrind callgrind-caches agree agree-caches clients cycle-estimation long-traces'

here=$(dirname "$0")
everycall=$1
shift
tool="'$everycall' count -q"
callgrind='valgrind -q --tool=callgrind'
caches='--cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64'
# Callgrind emulates the FMA instructions of `matrix` so slowly that it would distort the mean.
without_matrix=lua,python,sqlite,xz,perl,cc1,objects,fib
unset DEBUGINFOD_URLS

# Usage: measure SCRIPT COUNT-OPTIONS [SCRIPT-OPTION...]
measure() {
	script=$1 options=$2
	shift 2
	python3 -B "$here/$script" --tool "$tool $options" "$@"
}

speed() {
	measure count_speed.py "$@"
}

run_step() {
	case $1 in
	count) speed '' --runs 11 --max-geomean 1.55 --max-worst 2.3 ;;
	runtimes) speed '' --workloads "$here/runtimes" --max-worst 5 ;;
	transfers) speed '' --workloads "$here/transfers" --runs 11 --max-geomean 4 --max-worst 8 ;;
	growth) measure growth.py '' ;;
	starts) speed --trace-children=yes --workloads "$here/starts" --max-geomean 4.7 ;;
	first-starts) speed --trace-children=yes --workloads "$here/starts" --empty-cache --runs 5 \
		--max-geomean 7.1 --max-worst 12 ;;
	allocations) measure heap.py '' ;;
	options) measure options.py '' --choices default callers off malloc serial stacks heap caches cycles ;;
	cycles-fit) measure cycles_fit.py '' ;;
	skipping) measure skipping.py '' ;;
	overheads) measure overheads.py '' ;;
	report) measure report_speed.py '' ;;
	trace) measure trace_speed.py '' ;;
	trace-memory) measure trace_memory.py '' --calls 100000000 --flight-seconds 60 ;;
	pgo) measure pgo.py '' ;;
	view) node "$here/view_speed.js" "$everycall" ;;

	callgrind) speed '' --only $without_matrix --peer "$callgrind" --min-speedup 18 ;;
	callgrind-caches) speed "$caches" --only $without_matrix --runs 3 --peer "$callgrind $caches" \
		--min-speedup 12 ;;
	agree) measure agree.py '' ;;
	agree-caches) measure agree.py "$caches --branch-sim=yes --cpu=haswell" \
		--peer "$callgrind $caches --branch-sim=yes" ;;
	clients) measure clients.py '' --only pytest,tinybench --runs 3 --min-speedup 4 ;;
	cycle-estimation) measure options.py '' --choices caches estimate ;;
	long-traces) measure trace_memory.py '' ;;
	esac
}

steps=
for name in "${@:-quick}"; do
	case $name in
	quick) steps="$steps $quick" ;;
	slow) steps="$steps $slow" ;;
	*)
		for known in $quick $slow; do
			[ "$name" = "$known" ] && steps="$steps $name" && continue 2
		done
		printf 'There is no step "%s". These exist:\n\t%s\n\t%s\n' "$name" "$quick" "$slow" >&2
		exit 2
		;;
	esac
done

missed=
for step in $steps; do
	printf '\n== %s\n' "$step"
	start=$(date +%s)
	verdict=met
	run_step "$step" || verdict=MISSED missed="$missed $step"
	echo "$verdict, in $(($(date +%s) - start)) s"
done
echo
[ -z "$missed" ] || { echo "Missed:$missed" && exit 1; }
echo "Every target is met."
