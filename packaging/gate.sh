#!/bin/sh
# Counts a suite of benchmarks on a base revision and on HEAD, and gates the change. Run it at the top
# of a git checkout, with the GATE_ variables that docs/ci.md describes. It prints the summary, and ends
# with 0 if the gate passes, 1 if it fails, and 2 if there is nothing to compare.
set -euf

fail() {
	printf 'gate.sh: %s\n' "$1" >&2
	exit 2
}

# Prints a name and a command on each line.
benchmarks() {
	printf '%s\n' "$GATE_BENCHMARKS" | sed -e 's/\r$//' -e '/^[[:space:]]*\(#.*\)\{0,1\}$/d'
}

check_benchmarks() {
	names=/
	while read -r name command; do
		case $name in
		"") fail "GATE_BENCHMARKS lists no benchmark" ;;
		.* | *[!A-Za-z0-9_.+-]*) fail "$name is no name for a benchmark: use letters, digits and _.+-" ;;
		esac
		[ -n "$command" ] || fail "the benchmark $name has no command"
		case $names in */"$name"/*) fail "two benchmarks are named $name" ;; esac
		names=$names$name/
	done <<-END
		$(benchmarks)
	END
}

install_archive() {
	archive=$GATE_ARCHIVE
	case $archive in
	*://*)
		archive=$scratch/archive.tar.gz
		curl --fail --silent --show-error --location --output "$archive" "$GATE_ARCHIVE" ||
			fail "cannot download $GATE_ARCHIVE"
		;;
	esac
	mkdir "$scratch/everycall"
	tar -xzf "$archive" --strip-components=1 -C "$scratch/everycall" || fail "cannot unpack $GATE_ARCHIVE"
	everycall=$scratch/everycall/bin/everycall
}

# A CI system's checkout is often shallow, and lacks the base.
find_commit() {
	git rev-parse --quiet --verify --end-of-options "$1^{commit}" ||
		{ git fetch --quiet --depth=1 -- origin "$1" && git rev-parse FETCH_HEAD; }
}

# A benchmark that fails on the base is taken to be new there.
count_benchmark() {
	echo "gate.sh: counting $name on the $side" >&2
	mkdir "$scratch/run"
	# shellcheck disable=SC2086 # One word for each option.
	(cd "$tree" && "$everycall" count --quiet --trace-children=yes ${GATE_COUNT_OPTIONS---repeatable} \
		-o "$scratch/run/$name.out" -- sh -c "$command") </dev/null >&2 && ending=0 || ending=$?
	[ "$ending" != 125 ] || fail "everycall could not count $name on the $side"
	if [ "$ending" != 0 ]; then
		# shellcheck disable=SC2016 # The backquotes are Markdown.
		printf '**`%s` ended with status %s on the %s.**\n\n' "$name" "$ending" "$side" >>"$summary"
		[ "$side" = base ] || status=1
	fi
	if [ "$ending" = 0 ] || [ "$side" = head ]; then
		cp -R "$scratch/run/." "$results/$side"
	fi
	rm -rf "$scratch/run"
}

# Both sides are built in the same place, since the length of a path can change a count.
count_side() {
	side=$1
	mkdir "$results/$side"
	git worktree add --quiet --detach "$tree" "$2" >&2 || fail "cannot check out the $side"
	(cd "$tree" && sh -ec "${GATE_BUILD-}") </dev/null >&2 || fail "the build fails on the $side"
	while read -r name command; do
		count_benchmark
	done <<-END
		$(benchmarks)
	END
	git worktree remove --force "$tree"
}

[ -n "${GATE_BASE-}" ] || fail "set GATE_BASE to the revision to compare with"
[ -n "${GATE_BENCHMARKS-}" ] || fail "set GATE_BENCHMARKS to a name and a command on each line"
check_benchmarks
head=$(git rev-parse --verify HEAD) || fail "run this in a git checkout"
base=$(find_commit "$GATE_BASE") || fail "cannot find the revision $GATE_BASE"
results=${GATE_RESULTS:-everycall-results}
summary=$results/summary.md
[ ! -e "$results" ] || fail "$results is there already; remove it, or set GATE_RESULTS"

scratch=$(mktemp -d)
tree=$scratch/tree
trap '[ ! -d "$tree" ] || git worktree remove --force "$tree"; rm -rf "$scratch"' EXIT
trap 'exit 2' INT TERM
if [ -n "${GATE_ARCHIVE-}" ]; then
	install_archive
else
	everycall=$(command -v everycall) || fail "everycall is not on PATH; set GATE_ARCHIVE"
fi

mkdir -p "$results"
status=0
count_side base "$base"
count_side head "$head"
# shellcheck disable=SC2086 # One word for each option.
"$everycall" diff --format=markdown ${GATE_DIFF_OPTIONS---fail-above=2} "$results/base" "$results/head" \
	>>"$summary" || status=$?
cat "$summary"
[ -z "${GITHUB_STEP_SUMMARY-}" ] || cat "$summary" >>"$GITHUB_STEP_SUMMARY"
exit "$status"
