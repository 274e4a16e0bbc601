#!/bin/sh
# Usage: optimize.sh [DIRECTORY]
#
# Builds lisp.c, trains it under `everycall pgo`, builds it again with the profile, and times the
# builds. They are left in the directory (default: build/pgo-example). Needs clang-19 and llvm-19;
# CLANG and PROFGEN name others.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
PATH=$PATH:$here/../../build
clang=${CLANG:-clang-19}
profgen=${PROFGEN:-llvm-profgen-19}
directory=${1:-$here/../../build/pgo-example}
mkdir -p "$directory"
cd "$directory"

# Both builds need the same flags, and the same path to the source.
compile() {
	"$clang" -O2 -gline-tables-only -fdebug-info-for-profiling -funique-internal-linkage-names \
		"$here/lisp.c" "$@"
}

# By source lines: needs no tool but the compiler.
compile -o lisp-plain
everycall pgo --binary=lisp-plain -o lines.prof -- ./lisp-plain "$here/sort.lisp" 1 >/dev/null
compile -o lisp-lines -fprofile-sample-use=lines.prof

# By pseudo probes: one step more, and the compiler finds every block's count.
compile -o lisp-training -fpseudo-probe-for-profiling
everycall pgo --binary=lisp-training --format=unsymbolized -o probes.raw -- \
	./lisp-training "$here/sort.lisp" 1 >/dev/null
"$profgen" --binary=lisp-training --unsymbolized-profile=probes.raw --output=probes.prof
compile -o lisp-probes -fpseudo-probe-for-profiling -fprofile-sample-use=probes.prof

# The input is not the one of the training run.
for build in lisp-plain lisp-lines lisp-probes; do
	start=$(date +%s%N)
	result=$("./$build" "$here/sort.lisp" 2)
	milliseconds=$((($(date +%s%N) - start) / 1000000))
	printf '%-12s %d.%03d s, result %s\n' $build $((milliseconds / 1000)) $((milliseconds % 1000)) "$result"
done
