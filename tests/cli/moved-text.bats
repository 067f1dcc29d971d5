#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Anonymous memory at a file's address has the file's names if it is a copy, and only then.

load common
load attribution

setup() {
	common_setup
	require_x86_64
	build_workload moved-text.c moved -pthread
	build_spender libwork.so work -shared -fPIC
}

# start COMMAND...: returns once it has replaced its code. Its pid is in $!.
start() {
	rm -f said
	spawn "$@" >said
	wait_for test -s said
}

# sample PID
sample() {
	await_samples "$1"
	end_workload "$1"
}

@test "a copy of a file's code keeps its names and unwind tables, however it is put there" {
	# Without separate code, the copy begins with the file's header.
	build_spender headed.so work -shared -fPIC -Wl,-z,noseparate-code
	start_daemon --callgraph=16 --unwind=dwarf
	for how in 'mmap ./libwork.so' mremap memfd 'memfd ./headed.so'; do
		# shellcheck disable=SC2086 # Two words.
		start ./moved $how
		sample $!
		assert_share 95 '^[^;]*;moved;.*;main;work$' "tgid:$!"
	done
}

@test "a copy that is older than the recording keeps its file's names, whatever the linker" {
	require_command ld.lld
	build_workload moved-text.c by-lld -fuse-ld=lld
	build_workload moved-text.c headed -no-pie -Wl,-z,noseparate-code
	start ./moved mmap ./libwork.so
	start ./moved memfd
	start ./by-lld mremap
	start ./headed mremap
	start_daemon
	for pid in "${SPAWNED[@]}"; do
		sample "$pid"
		assert_share 95 '^[^;]*;(moved|by-lld|headed);work$' "tgid:$pid"
	done
}

@test "children that end too soon to be read have their parent's copy" {
	start ./moved children ./libwork.so
	start_daemon
	wait_for has_samples 600 'image:*/moved'
	end_workload $!
	assert_share 90 ';work$' 'image:*/moved'
}

@test "a copy keeps its names when the main thread ends" {
	start_daemon
	start ./moved thread ./libwork.so
	local pid=$!

	wait_for sh -c "grep -q 'State:.T' /proc/$pid/task/*/status"
	opcontrol --shutdown
	assert_share 90 ';work$' "tgid:$pid"
}

@test "other code at a closed library's address never has its names" {
	start ./moved other-mmap ./libwork.so
	start_daemon
	sample $!
	for how in mmap memfd mremap; do
		start ./moved other-$how ./libwork.so
		sample $!
	done
	for pid in "${SPAWNED[@]}"; do
		(($(count_stacks ';work$' "tgid:$pid") == 0))
	done
}

@test "a copy that is written over loses its file's names" {
	start_daemon
	start ./moved rewritten ./libwork.so
	await_samples $!
	assert_named work "tgid:$!"
	touch rewrite
	wait_for has_samples 300 "tgid:$!" 'lib-image:anon*'
}

@test "a part of a copy that first runs as its process ends has its names" {
	build_workload long-text.c long -fno-toplevel-reorder
	start_daemon
	spawn ./long
	local pid=$!

	await_samples $pid
	kill -STOP "$(<"$SESSION/lock")"
	touch go
	wait $pid
	kill -CONT "$(<"$SESSION/lock")"
	opcontrol --dump
	assert_share 95 ';(early|late)$' "tgid:$pid"
	(($(count_stacks ';late$' "tgid:$pid") >= 300))
}
