#!/bin/sh
# Checks the includes between the folders of src/ against the table in docs/architecture.md, and that
# the engine names registers only in its folder for x86.
set -eu
cd "$(dirname "$0")/../src"

if grep -rnE 'gpr\[|REG_R|xmm[0-9]' engine channel --exclude-dir=x86 >&2; then
	echo "check-layers.sh: these lines name registers outside engine/x86" >&2
	exit 1
fi

grep -rE '^#\s*include "[^"]+/' -- * | awk '
	function fail(message) {
		print "check-layers.sh: " message > "/dev/stderr"
		failed = 1
	}
	function top(folder) {
		sub("/.*", "", folder)
		return folder
	}
	function parent(path) {
		sub("/[^/]*$", "", path)
		return path
	}
	FILENAME != "-" && /^## / { in_table = $2 == "Folders" }
	FILENAME != "-" && in_table && /^\| `/ {
		split($0, cell, "|")
		gsub(/[` ]/, "", cell[2])
		folder = parent(cell[2])
		above[top(folder)]
		for (i = split(cell[4], used, /[, ]+/); i; i--) {
			if (used[i] == "")
				continue
			if (!(top(used[i]) in above))
				fail(used[i] " does not stand above " folder)
			uses[folder " uses " used[i]] = 0
		}
	}
	FILENAME == "-" {
		split($0, word, /[:"]/)
		from = parent(word[1])
		to = parent(word[3])
		if ((from " uses " to) in uses)
			uses[from " uses " to]++
		else if ((from " uses " top(to) "/*") in uses)
			uses[from " uses " top(to) "/*"]++
		else if (from != to)
			fail("src/" word[1] ": " from " uses " to ", which the table does not allow")
	}
	END {
		for (use in uses)
			if (!uses[use])
				fail("it is no longer true that " use)
		exit failed
	}' ../docs/architecture.md -
