#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# --guest-detail=stacks pauses guests. No death of ours leaves one paused, or ends another's pause.

load xen
load holds

setup_file() {
	start_host
}

setup() {
	xen_setup
	make_busy pv
	# So that the recorders need not share a CPU with the busy guest.
	rig run 'xl vcpu-pin 0 all 1'
}

# After a failure, the guest must run for the tests that follow.
teardown() {
	[[ -n $RIG_SKIP || -n $BATS_TEST_COMPLETED ]] || rig run 'opcontrol --status; xl unpause pv; true'
	xen_teardown
}

@test "the watchdog ends a killed recorder's hold, and not the pause of another" {
	hold_case keeps_the_pause_of_another pv
}

@test "the watchdog ends a stopped recorder's hold, which that does not end again" {
	hold_case is_ended_while_the_recorder_is_stopped pv
}

@test "when the watchdog is killed too, the next start ends the hold" {
	hold_case is_undone_by_the_next_start pv
}

@test "when the watchdog is killed too, any opcontrol ends the hold" {
	hold_case is_undone_by_opcontrol pv
}
