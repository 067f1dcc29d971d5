#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# A CPU that xenoprof refuses, as it does every Zen.

load xen

setup_file() {
	start_host --zen
}

@test "the same command names PV, PVH and HVM guests through the timer" {
	make_busy "${GUESTS[@]}"
	run -0 rig run 'opcontrol --start --passive-domains=all'
	[[ $output == *xen-timer*'does not support this CPU'* ]]
	await has_reads 1500
	rig run 'opcontrol --shutdown'

	report -l
	guests_are_named
	grep -q 'blind spots: .*trapped' messages
	# dom0 and the guests are in one column.
	[[ $(grep -c '^samples  %        [a-z]* name' report) == 1 && -n $(top_function vmlinux) ]]
}

@test "xenoprof is refused with the cause and the remedy" {
	run -1 rig run 'opcontrol --start --source=xenoprof'
	[[ ${#lines[@]} == 1 && $output == *'does not support this CPU; use --source=xen-timer'* ]]
	run -1 rig run 'opcontrol --start --passive-domains=all --event=RETIRED_INSTRUCTIONS:1000000'
	[[ ${#lines[@]} == 1 && $output == *'does not support this CPU'*TIMER* ]]
	run -0 rig run 'opcontrol --check'
	[[ $output == *'xenoprof: not usable: '*'xen-timer: usable'*'symbols of Xen: usable'* ]]
}
