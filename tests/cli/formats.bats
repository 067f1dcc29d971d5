#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# A profile of each released format version opens, whole. The stored profiles must never change.

load common

# It was recorded on Xen under emulation, with three guests, call graphs and both Xen sources.
@test "a profile of format version 1 gives the reports that it always gave" {
	data=$BATS_TEST_DIRNAME/data/format-1
	report() { opreport --session-dir="$data" --root="$PWD/nowhere" "$@"; }

	{
		report --domains --verbose=stats 2>messages
		grep '^stats:' messages
		report
		report --symbols --threshold=0.5
		report --callgraph --include-symbols=chacha_permute
	} >reports
	diff -u "$data/reports" reports
}
