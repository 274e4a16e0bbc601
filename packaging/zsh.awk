# Writes zsh's completion to `output`. See help.awk.

function quoted(text) {
	return "\"" escape(text, "[\"$`\\\\]", "\\") "\""
}

function write_option(c, o,    rest) {
	rest = "[" escape(help[c, o], "[][\\\\]", "\\") "]"
	if (argument[c, o] != "")
		rest = rest ":" escape(argument[c, o], ":", "\\") ":" \
			(values[c, o] == "FILE" ? "_files" : values[c, o] == "" ? " " : "(" values[c, o] ")")
	print "\t\t" quoted("*--" long[c, o] (argument[c, o] == "" ? "" : "=-") rest) " \\" > output
	if (letter[c, o] != "")
		print "\t\t" quoted("-" letter[c, o] (argument[c, o] == "" ? "" : "+") rest) " \\" > output
}

BEGIN {
	operands["program"] = "'(-):program:_command_names -e' '*::argument:_normal'"
	operands["process"] = "':process:_pids'"
	operands["file"] = "'*:file:_files'"

	print "#compdef everycall\n\nif ((CURRENT == 2)); then\n\tlocal -a subcommands=(" > output
	for (c = 1; c <= commands; c++)
		print "\t\t" quoted(name[c] ":" summary[c]) > output
	print "\t)\n\t_describe command subcommands\n\treturn\nfi\n" > output
	print "shift words\n((CURRENT--))\ncase $words[1] in" > output
	for (c = 1; c <= commands; c++) {
		print name[c] ")\n\t_arguments -S \\" > output
		for (o = 1; o <= options[c]; o++)
			if (is_completed(c, o))
				write_option(c, o)
		print "\t\t" operands[operand[c]] " ;;" > output
	}
	print "esac" > output
}
