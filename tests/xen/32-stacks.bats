#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Inside guests: call stacks, and kernels other than dom0's. Those stay up from case to case.

load programs

setup_file() {
	start_host
}

teardown_file() {
	destroy_others
}

@test "a system call's stack reaches its entry and its callers, in PV, PVH and HVM guests" {
	plug_disks
	all_is_seen stacks "${GUESTS[@]}"
	report --domains
	for guest in "${GUESTS[@]}"; do
		is_true "$(domain_column "$guest" 11) > 0"
	done
	grep -aq do_syscall_64 stored
	run -1 grep -ac secret-of-the stored
}

@test "programs on Linux 5.10, 6.12 and the newest, with two vCPUs and isolated page tables" {
	start_others
	start_timer oldest,isolated,newest
	pair_is_measured oldest 10 1:pair 0:storm
	pair_is_measured isolated 10 1:disk-pair 0:storm
	pair_is_measured newest 10 pair storm
}

@test "a destroyed guest is gone within 3 s, and the recording goes on" {
	start_others
	make_busy pv
	for guest in "${OTHERS[@]}"; do
		rig run --in "$guest" 'work places system-calls'
	done
	start_timer pv,oldest,isolated,newest --guest-detail=stacks
	await has_looks 20 process=places "${OTHERS[@]}"
	for guest in "${OTHERS[@]}"; do
		is_gone_soon "$guest"
	done
	has_looks 1 process=alternate pv
	before=$(looks_at pv process=alternate)
	await has_looks $((before + 50)) process=alternate pv
	stop_and_read

	(($(looks_at pv process=alternate) > before))
	for guest in "${OTHERS[@]}"; do
		some "$guest" process=places 'function=random(_r)?|.no symbols.'
	done
}

@test "without BTF a guest has a row for each address space, and the reason" {
	ROW_KEYS=${ROW_KEYS%,cgroup}
	start_guests 'pvh nested --disk --no-btf'
	rig run --in nested 'work pair'
	start_timer nested
	await has_looks 240 mode=user nested
	stop_and_read

	grep 'programs in nested are not known: .*BTF' row-messages
	mostly 'process=.address.space.0x.*' nested mode=user
	report --by=process --format=csv domain:nested
	read -r first second < <(awk -F , '/address space/ { print $1 }' report | head -n 2 | xargs)
	margin=$(margin_of "$(looks_at nested mode=user)")
	is_true "(100 * $first / ($first + $second) - 75) ^ 2 < $margin ^ 2"
	mostly 'function=.no.symbols.' nested mode=user
	report --explain domain:nested
	grep BTF report
}
