# SPDX-License-Identifier: GPL-3.0-or-later
# Bash completion for domprof's commands. It reads each one's --help, and so cannot fall behind.

# _domprof_keys COMMAND WORD: completes the last of the keys of --by. The refusal of a key that is
# like no other lists them all.
_domprof_keys() {
	local keys last=${2##*[=,]}

	keys=$("$1" --by=000000 2>&1 | sed -n 's/.*choose from //p' | tr -d ,)
	mapfile -t COMPREPLY < <(compgen -P "${2%"$last"}" -W "$keys" -- "$last")
}

_domprof() {
	local command=$1 word=$2 options line=${COMP_LINE-}

	if [[ ${line:0:${COMP_POINT-0}} =~ \ --by[=\ ][a-z,]*$ && ${command##*/} == opreport ]]; then
		_domprof_keys "$command" "$word"
		return 0
	fi
	# Anything but an option is left to bash, which offers file names.
	[[ $word == -* ]] || return 0
	options=$("$command" --help 2>&1 |
		sed -nE 's/^ {1,8}(-[^-], +)?(--[[:alnum:]-]+=?(, +--[[:alnum:]-]+=?)*).*/\2/p' | tr , ' ')
	mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
	if [[ ${COMPREPLY[0]-} == *= ]]; then
		compopt -o nospace 2>/dev/null
	fi
	return 0
}

complete -o default -F _domprof domprof-push ocount opannotate oparchive opcontrol operf opgprof \
	ophelp opreport oprofiled optop
