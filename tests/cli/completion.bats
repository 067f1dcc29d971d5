#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Bash completion against each command's real --help.

load common

# offers COMMAND WORD: what a tab would offer, one a line.
offers() {
	# shellcheck source=packaging/domprof.bash
	source "$TOP_SRCDIR/packaging/domprof.bash"
	complete -p "$1" >/dev/null || return
	COMPREPLY=()
	_domprof "$1" "$2"
	printf '%s\n' "${COMPREPLY[@]}"
}

@test "every command completes to the options that its --help names" {
	for path in "$TOP_BUILDDIR"/bin/*; do
		name=${path##*/}
		[[ $name != *-helper ]] || continue
		offers "$name" - | tr -d = | sort -u >offered
		"$name" --help 2>&1 | grep -E '^ {1,8}-' | sed -E 's/^ +//; s/  .*//' |
			grep -oE -- '--[a-z][a-z0-9-]*' | sort -u >documented
		grep -qx -- --help offered
		diff -u documented offered
	done
}

@test "an option that takes a value completes up to its equals sign" {
	[[ $(offers opreport --session-d) == --session-dir= ]]
}

@test "the keys of --by complete, one after the other" {
	# Bash ends a word at the equals sign, but not at a comma.
	keys() { COMP_LINE="opreport $1" COMP_POINT=$((9 + ${#1})) offers opreport "$2" | xargs; }

	[[ $(keys --by=p p) == 'process pid pcpu' ]]
	[[ $(keys '--by process,th' process,th) == process,thread ]]
	[[ $(keys --by= '') == 'domain process '*' behind state pcpu activity' ]]
	[[ $(keys '--by=pid --sym' --sym) == --symbols ]]
}

@test "other words are left to file name completion" {
	[[ -z $(offers operf ./my) ]]
}
