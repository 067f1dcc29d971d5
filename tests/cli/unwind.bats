#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Call stacks, with and without frame pointers. The distribution's libc has none.

load common
load attribution

# record_callers CASE [FLAG...]
record_callers() {
	require_x86_64
	build_workload callers.c callers -O2 -fomit-frame-pointer -fno-optimize-sibling-calls "${@:2}"
	record --callgraph --unwind="${UNWIND:-dwarf}" -- ./callers "$1"
}

# Some 5 of 3,000 samples come before main.
@test "99 % of stacks reach main through libc, its PLT and the vDSO" {
	record_callers libc
	assert_share 99 ';main;in_libc'
	(($(count_stacks ';main;in_libc;' 'lib-image:*vdso*') > 0))
}

@test "stacks reach main in a static program" {
	record_callers libc -static
	assert_share 99 ';main;in_libc'
}

@test "stacks reach main through PLT stubs that have no unwind table" {
	record_callers libc -Wl,--no-ld-generated-unwind-info
	assert_share 99 ';main;in_libc'
	# Some 80 samples land in the stub.
	in_stub=$(count_stacks ';strcmp@plt$')
	((in_stub > 0 && $(count_stacks ';compare;strcmp@plt$') == in_stub))
}

@test "stacks reach main in a 32-bit program" {
	require_32_bit
	record_callers signal -m32
	assert_share 95 ';main;in_signal;.*;handler'
}

@test "stacks cross a signal frame" {
	record_callers signal
	assert_share 99 ';main;in_signal;.*;handler'
}

@test "stacks of samples in the kernel go on in user space" {
	require_system_wide
	USER_TIMER=TIMER:100000:0:1:0 record --callgraph --unwind=dwarf -- \
		dd if=/dev/urandom of=/dev/null bs=1M count=100
	assert_share 95 '__libc_start_main.*read.*_\[k\]$'
}

@test "stacks cross generated code by its frame pointer" {
	require_x86_64
	build_workload jit.c jit -fomit-frame-pointer
	record --callgraph --unwind=dwarf -- ./jit 0.3 >pid
	rm "/tmp/perf-$(<pid).map"
	assert_share 95 '__libc_start_main.*;main;generated loop$'
}

@test "a thread's stack is whole, and one deeper than the copy is marked" {
	record_callers thread
	assert_share 99 ';in_thread'
	(($(count_stacks 'truncated.*;in_thread') == 0))
	record_callers deep
	assert_share 99 'truncated.*;recurse;recurse'
}

@test "a caller is looked up at its call, which may be its last instruction" {
	for UNWIND in dwarf fp; do
		record_callers noreturn -fno-omit-frame-pointer -falign-functions=1
		assert_share 99 ';main;ends_in_a_call;last_words'
	done
}

@test "a stack that --callgraph cuts is marked" {
	build_workload callers.c callers -fno-omit-frame-pointer
	start_daemon --callgraph=2
	./callers deep
	opcontrol --shutdown
	assert_share 95 'truncated[^;]*;recurse;recurse;recurse$' 'image:*/callers'
}

# Run by libdw, the program would take 540 MB.
@test "an unwind program that names a high register takes no memory" {
	require_x86_64
	build_workload costly-cfi.c costly
	"$TOP_BUILDDIR/tests/bench/measure" cost operf --session-dir="$SESSION" --source=perf --unwind=dwarf ./costly
	read -r _ peak <cost
	((peak < 300000000 && $(count_stacks ';main$') > 0))
}
