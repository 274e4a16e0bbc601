#!/bin/sh
# Checks that dependencies between the folders of src/ point one way, and that the table is true.
set -eu
cd "$(dirname "$0")/../src"

# Each folder, and the folders that it includes from. They must all stand above it.
layers='
channel
runtime
recorder  channel runtime
engine    channel runtime
probes    channel runtime recorder engine
base
symbols   base
profile   base symbols
timeline  base profile
formats   base symbols profile timeline
counts    channel base symbols profile
events    channel runtime base symbols timeline
launch    channel runtime base symbols profile timeline formats counts events
pgo       base symbols launch
report    base symbols profile timeline
server    base symbols profile timeline formats report
cli       channel base profile formats launch pgo report server
'

grep -rnoE '^#\s*include "[^"/]+/' -- * | LAYERS=$layers awk -F '[/:"]' '
	function fail(message) {
		print message > "/dev/stderr"
		failed = 1
	}
	BEGIN {
		rows = split(ENVIRON["LAYERS"], row, "\n")
		for (r = 1; r <= rows; r++) {
			words = split(row[r], word, " ")
			for (w = 2; w <= words; w++) {
				if (!(word[w] in above))
					fail("check-layers.sh: " word[w] " does not stand above " word[1])
				uses[word[1] " uses " word[w]] = 0
			}
			above[word[1]]
		}
	}
	$1 != $(NF - 1) {
		use = $1 " uses " $(NF - 1)
		if (use in uses)
			uses[use]++
		else
			fail("src/" $0 "...: " use ", which check-layers.sh does not allow")
	}
	END {
		for (use in uses)
			if (!uses[use])
				fail("check-layers.sh: it is no longer true that " use)
		exit failed
	}'
