# Completion of everycall for bash. The build fills in the tables from the program's own help.
declare -gA _everycall_options _everycall_operand _everycall_values

# Takes compgen's arguments.
_everycall_offer() {
	mapfile -t COMPREPLY < <(compgen "$@")
}

_everycall_offer_files() {
	compopt -o default 2>/dev/null
}

_everycall_offer_values() {
	local values=${_everycall_values[$1]-}
	if [[ $values == FILE ]]; then
		_everycall_offer_files
	else
		_everycall_offer -W "$values" -- "$2"
	fi
}

# Whether the program to run is among the words, so that the rest are its own.
_everycall_has_program() {
	local command=$1 previous='' word
	shift
	for word; do
		[[ $word == -* || $previous == -? && -v _everycall_values["$command $previous"] ]] || return 0
		previous=$word
	done
	return 1
}

_everycall() {
	# COMP_WORDS is no use: it is also split at each = and :.
	local line=${COMP_LINE:0:COMP_POINT} words
	read -ra words <<<"$line"
	local word=${line##*[[:space:]]} command=${words[1]-}
	[[ -z $word ]] || unset 'words[-1]'
	local previous=${words[-1]}

	COMPREPLY=()
	if ((${#words[@]} == 1)); then
		_everycall_offer -W "${!_everycall_options[*]} --help --version" -- "$word"
		return
	fi
	local operand=${_everycall_operand[$command]-}
	if [[ $operand == program ]] && _everycall_has_program "$command" "${words[@]:2}"; then
		_everycall_offer_files
	elif [[ $previous == -? && -v _everycall_values["$command $previous"] ]]; then
		_everycall_offer_values "$command $previous" "$word"
	elif [[ $word == --*=* ]]; then
		_everycall_offer_values "$command ${word%%=*}" "${word#*=}"
	elif [[ $word == -* || $operand == nothing ]]; then
		_everycall_offer -W "${_everycall_options[$command]-}" -- "$word"
		[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
	elif [[ $operand == process ]]; then
		local processes=(/proc/[0-9]*)
		_everycall_offer -W "${processes[*]#/proc/}" -- "$word"
	elif [[ $operand == program && $word != */* ]]; then
		_everycall_offer -c -- "$word"
	else
		_everycall_offer_files
	fi
}
complete -F _everycall everycall
