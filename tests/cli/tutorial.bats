#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Runs the commands of doc/tutorial.md, and checks that each shows what the text says.

load common

# run_block NUMBER: runs that block of shell commands, with its output in the file "output".
run_block() {
	awk -v wanted="$1" '/^```/ { inside = $0 == "```sh" && ++number == wanted; next } inside' \
		"$TOP_SRCDIR/doc/tutorial.md" >block
	[[ -s block ]]
	bash -e block >output
	cat output
}

first_row() { grep -E -m1 '^[0-9]' output; }

@test "the tutorial finds a hot function, a wait and a regression" {
	require_system_wide
	(($(grep -c '^```sh$' "$TOP_SRCDIR/doc/tutorial.md") == 6))
	run_block 1
	run_block 2
	[[ $(first_row) == *' checksum' ]]
	run_block 3
	awk '$NF == "take_order" { order = $5 } $NF == "print_receipt" { receipt = $5 }
		END { exit !(order > receipt && receipt > 0) }' output
	run_block 4
	# On a busy machine it may be runnable for even longer.
	[[ $(grep -m1 ' blocked ' output) == *nanosleep* ]]
	run_block 5
	[[ $(first_row) == *' ask_the_bank' ]]
	run_block 6
	[[ $(first_row) == *' +'*' draw_logo' ]]
}
