#!/bin/sh
# Usage: check-symbols.sh BUILD. Finds the mistakes that the linker lets pass.
set -eu
build=$1
status=0

refuse() {
	[ -z "$2" ] || { printf '%s:\n%s\n' "$1" "$2" >&2 && status=1; }
}

# The engine shares its process with the program, whose errno, heap and registers libc would touch.
imports=$(nm -D --undefined-only "$build/everycall-engine")
refuse "The engine must not call the C library" \
	"$(echo "$imports" | awk '$1 == "U" && $2 !~ /^(Zydis|__libc_start_main)/ { print $2 }')"

# From a static library, the linker takes the first definition and never sees a second.
set -- "$build/libeverycall-tool.a" "$build/src/server/libeverycall-viewer.a"
for source in src/cli/*.c; do
	set -- "$@" "$build/CMakeFiles/everycall.dir/$source.o"
done
definitions=$(nm -g --defined-only "$@")
refuse "These are defined twice" "$(echo "$definitions" | awk 'NF == 3 { print $3 }' | sort | uniq -d)"

# A process that starts from saved code has only those of the engine's variables that were saved.
variables_of() {
	# GCC calls a function's static variable NAME.1, and Clang FUNCTION.NAME.
	objdump -t "$build/CMakeFiles/everycall-engine.dir/$1.o" |
		awk '/ O \.(bss|data)/ && !/\.rel\.ro/ { print $NF }' | sed 's/\.[0-9]*$//; s/.*\.//'
}
unlisted=$(for source in src/engine/cache/*.c src/engine/stack/*.c src/engine/x86/*.c src/engine/scopes.c \
	src/probes/*.c src/probes/simulation/*.c src/probes/cycles/*.c; do
	listed=$(sed -n '/^SAVED_STATE/,/^}/p' "$source" && grep -v '^#' scripts/unsaved-state.txt)
	for variable in $(variables_of "$source"); do
		echo "$listed" | grep -qw "$variable" || echo "$source: $variable"
	done
done)
refuse "List these in their file's SAVED_STATE, or in scripts/unsaved-state.txt" "$unlisted"
exit $status
