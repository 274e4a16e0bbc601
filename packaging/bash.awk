# Writes bash's completion to `output`: completion.bash, and the tables that it reads. See help.awk.

function write_command(c,    o, words) {
	for (o = 1; o <= options[c]; o++) {
		if (!is_completed(c, o))
			continue
		words = words " --" long[c, o] (argument[c, o] == "" ? "" : "=")
		if (argument[c, o] == "")
			continue
		print "_everycall_values['" name[c] " --" long[c, o] "']='" values[c, o] "'" > output
		if (letter[c, o] != "")
			print "_everycall_values['" name[c] " -" letter[c, o] "']='" values[c, o] "'" > output
	}
	print "_everycall_options[" name[c] "]='" trim(words) "'" > output
	print "_everycall_operand[" name[c] "]=" operand[c] > output
}

BEGIN {
	while ((getline line < (sources "/completion.bash")) > 0)
		print line > output
	for (c = 1; c <= commands; c++)
		write_command(c)
}
