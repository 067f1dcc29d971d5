# SPDX-License-Identifier: GPL-3.0-or-later
# Bash completion for domprof's commands. It reads each one's --help, and so cannot fall behind.

_domprof() {
	local command=$1 word=$2 options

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

complete -o default -F _domprof ocount opannotate oparchive opcontrol operf opgprof ophelp \
	opreport oprofiled optop
