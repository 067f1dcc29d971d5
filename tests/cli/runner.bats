#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# The test runner itself: no way of failing may count as a pass.

load common

# fake_test STATUS LINE...: a program that prints the lines and exits with the status.
fake_test() {
	printf '%s\n' "${@:2}" >output
	printf '#!/bin/sh\ncat output\nexit %d\n' "$1" >fake
	chmod +x fake
}

@test "each case counts, and a skip keeps its reason" {
	fake_test 1 1..4 'ok 1 - a' 'not ok 2 - b' 'ok 3 c # skip no disk' 'no tape' 'not ok 4 # SKIP d'
	run -1 "$TOP_SRCDIR/tests/run" inner ./fake
	[[ ${lines[-1]} == '1 passed, 1 failed, 2 skipped' ]]
	[[ $output == *'SKIP: fake: c # skip no disk'*'SKIP: fake: d # skip no tape'* ]]
}

@test "a test that ends early fails" {
	fake_test 0 1..2 'ok 1 - a'
	run -1 "$TOP_SRCDIR/tests/run" inner ./fake
	[[ ${lines[-1]} == '1 passed, 1 failed, 0 skipped' ]]
}

@test "a bad exit status after the last case fails, and shows the output" {
	fake_test 23 1..1 'ok 1 - a' 'LeakSanitizer: detected memory leaks'
	run -1 "$TOP_SRCDIR/tests/run" inner ./fake
	[[ $output == *'detected memory leaks'*'1 passed, 1 failed, 0 skipped' ]]
}
