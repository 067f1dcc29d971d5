#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# An installed copy, whose commands are in $TESTED_BINDIR: `make installcheck`.

load ../cli/common

@test "every command runs from the installed copy, and has its man page and completion" {
	for name in domprof-push ocount opannotate oparchive opcontrol operf opgprof ophelp opreport \
		oprofiled optop; do
		"$TESTED_BINDIR/$name" --help >/dev/null
		compgen -G "$TESTED_BINDIR/../share/man/man1/$name.1*"
		[[ -s $TESTED_BINDIR/../share/bash-completion/completions/$name ]]
	done
}

@test "the installed copy profiles this machine" {
	require_system_wide
	build_workload demo.c demo
	opcontrol --start
	./demo
	opcontrol --shutdown
	run -0 opreport --session-dir="$SESSION" --symbols
	[[ $output == *count_primes* ]]
}
