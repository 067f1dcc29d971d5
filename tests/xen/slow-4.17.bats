#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# What takes too long for every change, on Xen 4.17.

load programs
load holds

setup_file() {
	start_host
}

teardown_file() {
	destroy_others
}

@test "fifty kills at random moments leave no guest paused" {
	make_busy pv
	survives_fifty_kills pv
}

@test "libc, threads, modules and stacks on Linux 5.10, 6.12 and the newest" {
	start_others
	all_is_seen stacks "${OTHERS[@]}"
}
