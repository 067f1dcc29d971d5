#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# --xen-trace: what guests cost in Xen, whom they wait behind, and what is left in Xen afterwards.

load xen
load trace

setup_file() {
	start_host
}

setup() {
	xen_setup
	rig run 'xl vcpu-pin 0 all 1'
}

teardown() {
	[[ -n $RIG_SKIP ]] || rig run 'xl sched-credit2 -d pv -c 0'
	xen_teardown
}

@test "60,000 CPUIDs are 60,000 exits, in the function that ran them" {
	cpuids_are_counted
}

@test "two guests on one CPU wait half the time, behind each other" {
	two_guests_wait_for_each_other
}

@test "a guest with a cap waits behind that" {
	rig run 'xl sched-credit2 -d pv -c 25'
	make_busy pv
	rig run 'operf --system-wide --source=xen-timer --passive-domains=pv --guest-detail=kernel --xen-trace=waits sleep 3'
	report --format=csv --by=behind domain:pv
	is_true "$(cell 2 '(cap)') > 80"
}

@test "forks in a PV guest show its hypercalls by name" {
	forks_show_their_hypercalls
}

@test "a recorder that does not drain in time says that it has lost records" {
	start_tracing exits
	rig guest pvh pvh --disk
	rig run 'kill -STOP $(cat /var/lib/oprofile/lock)'
	# Their records are nearly twice the size of a buffer.
	rig run --in pvh 'cpuid-loop 60000'
	rig run 'kill -CONT $(cat /var/lib/oprofile/lock); opcontrol --shutdown'
	report --format=csv --by=domain,reason --verbose=stats
	grep -F 'exits and waits are under-counted' messages
	# Each exit is three records.
	(($(cell 1 pvh CPUID) < 60000 && $(tally 0 xentrace lost-trace) >= 3 * (60000 - $(cell 1 pvh CPUID))))
}

@test "after each of ten kills the next action switches tracing off" {
	trace_case survives_kills 10
}

@test "it refuses while xentrace runs, and keeps xentrace out" {
	trace_case takes_turns_with_xentrace
}
