# Writes everycall.1 to `output`, and a page for each command beside it. See help.awk.

function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" escape(text, "-", "\\")
}

# Indented lines are examples, and stay as they are.
function write_lines(text,    line, count, i) {
	count = split(text, line, "\n")
	for (i = 1; i <= count; i++) {
		if (line[i] ~ /^ /)
			print ".EX\n" roff(trim(line[i])) "\n.EE" > page
		else if (line[i] != "")
			print roff(line[i]) > page
		else if (i > 1 && line[i + 1] != "")
			print ".PP" > page
	}
}

function start_page(title, purpose, synopsis,    line, count, i) {
	page = output
	sub(/everycall\.1$/, title ".1", page)
	sub(/\.$/, "", purpose)
	print ".TH " toupper(title) " 1 \"\" \"" version "\"\n.nh\n.ad l" > page
	print ".SH NAME\n" title " \\- " tolower(substr(purpose, 1, 1)) substr(purpose, 2) > page
	print ".SH SYNOPSIS" > page
	count = split(synopsis, line, "\n")
	for (i = 1; i < count; i++)
		print roff(line[i]) "\n.br" > page
}

function end_page(others) {
	print ".SH SEE ALSO\n" others "The manual is in\n.I share/doc/everycall" > page
	print "of the installation, and starts at\n.IR README.md ." > page
	close(page)
}

function write_option(c, o) {
	print ".TP\n" (letter[c, o] == "" ? "" : "\\fB\\-" letter[c, o] "\\fR, ") \
		"\\fB" roff("--" long[c, o]) "\\fR" \
		(argument[c, o] == "" ? "" : "=\\fI" roff(argument[c, o]) "\\fR") > page
	print roff(help[c, o]) > page
}

function write_command(c,    o) {
	start_page("everycall-" name[c], summary[c], usage[c])
	print ".SH DESCRIPTION" > page
	write_lines(description[c])
	print ".SH OPTIONS" > page
	for (o = 1; o <= options[c]; o++)
		write_option(c, o)
	if (sub(/^\nExamples?:/, "", examples[c]))
		print ".SH EXAMPLES" > page
	else if (examples[c] != "")
		print ".PP" > page
	write_lines(examples[c])
	end_page(".BR everycall (1)\n.PP\n")
}

BEGIN {
	for (c = 1; c <= commands; c++)
		write_command(c)
	start_page("everycall", "Exact profiler and call tracer",
		"everycall COMMAND [OPTIONS]\neverycall --help | --version\n")
	print ".SH COMMANDS" > page
	for (c = 1; c <= commands; c++)
		print ".TP\n.BR everycall\\-" name[c] " (1)\n" roff(summary[c]) > page
	end_page("")
}
