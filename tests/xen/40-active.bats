#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# A PV guest that runs domprof itself.

load xen

setup_file() {
	start_host
	[[ -z $RIG_SKIP ]] || return 0
	rig install --in pv
}

setup() {
	xen_setup
	in_guest 'rm -rf /var/lib/oprofile /root/.oprofile'
	make_busy pv
}

teardown() {
	[[ -z $RIG_SKIP ]] || return 0
	xen_teardown
	in_guest 'opcontrol --shutdown'
}

in_guest() {
	rig run --in pv "$@"
}

guest_names_its_function() {
	pause_between_polls
	in_guest 'opcontrol --dump && opreport -l' 2>/dev/null | grep -q 'alternate .*burn_user'
}

@test "an active guest names its own user function, and steps out of order say what to do" {
	rig run "opcontrol --start-daemon --active-domain=$PV"
	run -1 rig run 'opcontrol --start'
	[[ $output == *"waiting for the active domain $PV (pv); run \`opcontrol --start\` there"* ]]

	run -0 in_guest 'opcontrol --start'
	[[ $output == *xenoprof*'Waiting for domain 0'* ]]
	rig run 'opcontrol --start'
	rig nmi on
	await guest_names_its_function

	run -0 in_guest 'opcontrol --stop'
	[[ $output == *'domain 0 is still sampling'*'opcontrol --stop'* ]]
	in_guest 'opcontrol --reset && opcontrol --start'
	await guest_names_its_function

	rig run 'opcontrol --stop'
	in_guest 'opcontrol --stop && opcontrol --shutdown'
	rig run 'opcontrol --shutdown'
	report --in pv -l --verbose=stats
	[[ $(top_function alternate) == burn_user ]]
	(($(tally "$PV" xenoprof stored) > 0 && $(tally "$PV" perf stored) == 0))
	host_is_healthy
}

@test "either side can be killed, and the guest can be profiled again" {
	kill_daemon='kill -KILL $(cat /var/lib/oprofile/lock)'
	rig nmi on
	rig run 'opcontrol --start-daemon --active-domains=pv'
	in_guest 'opcontrol --start'
	rig run 'opcontrol --start'

	in_guest "$kill_daemon"
	rig run 'opcontrol --stop'
	in_guest 'opcontrol --reset && opcontrol --start'
	rig run 'opcontrol --start'
	await guest_names_its_function

	rig run "$kill_daemon; opcontrol --shutdown"
	host_is_healthy
}

@test "a guest that stopped before dom0 is told how to become passive again" {
	rig run 'opcontrol --start-daemon --active-domains=pv'
	in_guest 'opcontrol --start'
	rig run 'opcontrol --start'
	in_guest 'opcontrol --shutdown'
	rig run 'opcontrol --shutdown'
	run -1 rig run 'opcontrol --start --source=xenoprof --passive-domains=pv'
	[[ $output == *'holds its own xenoprof rings until'* ]]

	rig run 'opcontrol --start-daemon --active-domains=pv'
	in_guest 'opcontrol --start'
	rig run 'opcontrol --start && opcontrol --shutdown'
	host_is_healthy
}

@test "a guest on its own uses the timer, and says how to profile it from dom0" {
	run -0 in_guest 'opcontrol --start'
	[[ $output == *'has not invited'*'--passive-domains=all` in dom0'* && $output == *TIMER* ]]
	await guest_names_its_function
}

@test "a guest that only says it has its rings is not listed" {
	gcc -O1 -o "$SHARE/pretend" "$BATS_TEST_DIRNAME/pretend.c" -lxenstore
	rig run 'opcontrol --start-daemon --active-domains=pv'
	rig run "/share/pretend $PV"
	run -1 rig run 'opcontrol --start'
	[[ $output == *'has answered without taking its rings'* ]]
	rig run 'opcontrol --shutdown'
	host_is_healthy
}
