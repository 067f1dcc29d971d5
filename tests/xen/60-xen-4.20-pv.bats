#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later

load debian-13

@test "Xen 4.20, PV dom0: guests' kernels, programs and stacks; a second recording replaces the first" {
	names_guests_from pv

	plug_disks
	rig run 'xl vcpu-pin hvm all 0'
	pairs_are_measured

	rig run 'opcontrol --reset'
	all_is_seen stacks "${GUESTS[@]}"

	rig run 'opcontrol --reset'
	for guest in "${GUESTS[@]}"; do
		put_to_work "$guest" places system-calls
	done
	start_timer pv,pvh,hvm --guest-detail=stacks
	await has_looks 20 process=places "${GUESTS[@]}"
	for guest in "${GUESTS[@]}"; do
		is_gone_soon "$guest"
	done
	rig run 'opcontrol --dump && opcontrol --shutdown'
}
