#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# What is seen inside PV, PVH and HVM guests on Xen 4.20, at the length at which 4.17 is tested.

load programs
load holds
load trace

setup_file() {
	start_machine --xen=4.20 --dom0=pv
	[[ -n $RIG_SKIP ]] || ensure_guests
}

setup() {
	xen_setup
	plug_disks
}

@test "two programs that split a CPU 75/25 beside a fork storm" {
	pairs_are_measured
}

@test "libc, threads, a module, and a system call's stack" {
	all_is_seen stacks "${GUESTS[@]}"
}

@test "fifty kills at random moments leave no guest paused" {
	make_busy pv
	survives_fifty_kills pv
}

@test "--xen-trace has exits, waits and hypercalls" {
	rig run 'xl vcpu-pin 0 all 1'
	forks_show_their_hypercalls
	rig run 'opcontrol --reset'
	cpuids_are_counted
	rig run 'opcontrol --reset'
	two_guests_wait_for_each_other
}

@test "--xen-trace leaves Xen as it found it" {
	trace_case survives_kills 10
	trace_case takes_turns_with_xentrace
}

@test "a destroyed guest is gone within 3 s" {
	for guest in "${GUESTS[@]}"; do
		rig run --in "$guest" 'work places system-calls'
	done
	start_timer pv,pvh,hvm --guest-detail=stacks
	await has_looks 20 process=places "${GUESTS[@]}"
	for guest in "${GUESTS[@]}"; do
		is_gone_soon "$guest"
	done
	rig run 'opcontrol --dump && opcontrol --shutdown'
}
