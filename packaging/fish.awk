# Writes fish's completion to `output`. See help.awk.

function quoted(text) {
	return "'" escape(text, "['\\\\]", "\\") "'"
}

function write_option(c, o, start,    line) {
	line = start " -l " long[c, o] (letter[c, o] == "" ? "" : " -s " letter[c, o])
	if (values[c, o] == "FILE")
		line = line " -r -F"
	else if (argument[c, o] != "")
		line = line " -x -a " quoted(values[c, o])
	print line " -d " quoted(help[c, o]) > output
}

BEGIN {
	operands["program"] = "-a '(__fish_complete_subcommand --fcs-skip=2)'"
	operands["process"] = "-f -a '(__fish_complete_pids)'"
	operands["file"] = "-F"
	operands["nothing"] = "-f"

	print "function __everycall_runs\n\tset -l words (commandline -opc)" > output
	print "\ttest \"$words[2]\" = $argv[1]\nend" > output
	for (c = 1; c <= commands; c++) {
		print "\ncomplete -c everycall -n __fish_use_subcommand -f -a " name[c] " -d " quoted(summary[c]) > output
		start = "complete -c everycall -n '__everycall_runs " name[c] "'"
		print start " " operands[operand[c]] > output
		for (o = 1; o <= options[c]; o++)
			if (is_completed(c, o))
				write_option(c, o, start)
	}
}
