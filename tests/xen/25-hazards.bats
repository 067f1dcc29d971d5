#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# What xenoprof must never be asked, and what its user must be told.

load xen

SET_BACKTRACE=15
START=9
WATCHED='XENOPROF_LOG=/root/operations LD_PRELOAD=/share/meddle.so'

setup_file() {
	start_host
}

# times_called OPERATION: by the commands that ran with $WATCHED.
times_called() {
	rig run "touch operations; grep -cx $1 operations || true"
}

@test "xenoprof's backtrace is not switched on while an HVM or PVH guest is listed" {
	for guest in pvh hvm; do
		run -0 rig run "$WATCHED opcontrol --start --source=xenoprof --callgraph=8 --passive-domains=pv,$guest"
		[[ $output == *'warning: '*'can hang the host'*'switched off'* ]]
		rig run 'opcontrol --shutdown'
	done
	(($(times_called $START) == 2 && $(times_called $SET_BACKTRACE) == 0))

	run -0 rig run "$WATCHED opcontrol --start --source=xenoprof --callgraph=8 --passive-domains=pv"
	[[ $output != *'can hang'* ]]
	(($(times_called $SET_BACKTRACE) > 0))
}

@test "with a free choice, call graphs of an HVM guest come from the timer" {
	run -0 rig run "$WATCHED opcontrol --start --callgraph=8 --passive-domains=hvm"
	[[ $output == *'Source: perf and xen-timer'*'can hang the host'* ]]
	(($(times_called $START) == 0))
}

@test "a PVH guest that arrives ends the call graphs, and the report says so" {
	start_odd_guest pv
	rig run "$WATCHED opcontrol --start --source=xenoprof --callgraph=8 --passive-domains=odd"
	with_pv=$(times_called $SET_BACKTRACE)
	((with_pv > 0))

	rig run 'xl destroy odd'
	start_odd_guest pvh
	rig nmi on
	await has_samples xenoprof 20 "$ODD"
	grep -q 'warning: .*can hang the host.*switched off' messages
	# The counters may have been restarted in between, for no guest. After the last listing of one
	# (operation 4), there is no backtrace.
	rig run 'tac operations | sed /^4$/q' >since-listed
	grep -qx $START since-listed
	run ! grep -x $SET_BACKTRACE since-listed
}

@test "on Intel, --check and the start say that the watchdog stays off" {
	intel='CPU_TYPE=i386/arch_perfmon LD_PRELOAD=/share/meddle.so'
	run -0 rig run "$intel opcontrol --check"
	[[ $output == *'xenoprof: usable: '*'watchdog off until the host reboots'* ]]
	run -0 rig run "$intel opcontrol --start-daemon"
	[[ $output == *'warning: '*'watchdog off until the host reboots'* ]]
	rig run 'opcontrol --shutdown'

	run -0 rig run 'opcontrol --check && opcontrol --start-daemon'
	[[ $output == *'xenoprof: usable: '* && $output != *watchdog* ]]
}
