# Reads what ./everycall --help and each command's --help print, which comes from the option tables.
# A second script then writes it to the file `output`, as man pages or completion. For command c:
#
#   name[c], summary[c], usage[c], description[c], examples[c]   the last three hold lines
#   operand[c]                   what follows the options: program, process, file or nothing
#
# and for its option o, of options[c]:
#
#   long[c, o], letter[c, o], argument[c, o], help[c, o]
#   values[c, o]                 the argument's choices between spaces, "FILE", or "" if it is free

function fail(message) {
	print "help.awk: " message > "/dev/stderr"
	exit 1
}

function trim(text) {
	gsub(/^ +| +$/, "", text)
	return text
}

# Puts `before` in front of each of the characters that `special` matches.
function escape(text, special, before,    i, character, result) {
	for (i = 1; i <= length(text); i++) {
		character = substr(text, i, 1)
		result = result (character ~ special ? before : "") character
	}
	return result
}

# An option whose name is a pattern cannot be completed.
function is_completed(c, o) {
	return long[c, o] !~ /\*/
}

function read_option(c, line,    o, word) {
	o = ++options[c]
	letter[c, o] = line ~ /^  -/ ? substr(line, 4, 1) : ""
	line = substr(line, length("  -x, --") + 1)
	match(line, /^[^ ]+/)
	help[c, o] = trim(substr(line, RLENGTH + 1))
	split(substr(line, 1, RLENGTH), word, "=")
	long[c, o] = word[1]
	argument[c, o] = word[2]
}

# The words of the lists in a text: "a, b; for traces also c, d or e" has five.
function listed(text,    words) {
	while (match(text, /[a-z]+(, [a-z]+)+( or [a-z]+)?/)) {
		words = words " " substr(text, RSTART, RLENGTH)
		text = substr(text, RSTART + RLENGTH)
	}
	gsub(/, | or /, " ", words)
	return trim(words)
}

function find_values(c, o,    choices) {
	choices = argument[c, o]
	if (choices ~ /^[a-z]+(\|[a-z]+)+$/ && gsub(/\|/, " ", choices))
		values[c, o] = choices
	else if (choices ~ /^(FILE|OUT|BIN|DIRECTORY|OBJECT)$/)
		values[c, o] = "FILE"
	else if (choices ~ /^(F|FORMAT|KIND|KEY)$/)
		values[c, o] = listed(help[c, o])
}

function read_command(c,    command, line, o) {
	command = "./everycall " name[c] " --help"
	while ((command | getline line) > 0 && line != "") {
		sub(/^(Usage:)? +/, "", line)
		usage[c] = usage[c] line "\n"
	}
	while ((command | getline line) > 0) {
		if (line ~ /^  (-[^-], |    )--/)
			read_option(c, line)
		else if (!options[c])
			description[c] = description[c] line "\n"
		else if (line == "" || examples[c] != "")
			examples[c] = examples[c] line "\n"
		else
			help[c, options[c]] = trim(help[c, options[c]] " " trim(line))
	}
	if (close(command) || !options[c])
		fail("cannot read the options of " command)
	for (o = 1; o <= options[c]; o++)
		find_values(c, o)
	operand[c] = usage[c] ~ /PROGRAM/ ? "program" : usage[c] ~ /PID/ ? "process" : \
		usage[c] ~ /FILE|NEW/ ? "file" : "nothing"
}

BEGIN {
	"./everycall --version" | getline version
	while (("./everycall --help" | getline line) > 0) {
		if (match(line, /^  [a-z]+ /)) {
			name[++commands] = trim(substr(line, 1, RLENGTH))
			summary[commands] = trim(substr(line, RLENGTH))
		}
	}
	if (!commands)
		fail("./everycall --help lists no command")
	for (c = 1; c <= commands; c++)
		read_command(c)
}
