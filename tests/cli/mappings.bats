#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Code that is not mapped in the usual way has its own names and program, and never another's.

load common
load attribution

# loader_of PROGRAM
loader_of() {
	readelf -l "$1" | sed -n 's/.*interpreter: \(.*\)]$/\1/p'
}

# assert_application PROGRAM: --by=process has no other row.
assert_application() {
	run -0 --separate-stderr opreport --session-dir="$SESSION" --by=process --format=csv
	echo "$output"
	[[ ${#lines[@]} == 2 && ${lines[1]} == *"$1"* ]]
}

@test "a program that is started through its loader is its own application" {
	build_spender preloaded.so other -shared -fPIC
	for flag in -pie -no-pie; do
		build_spender program right $flag
		cp "$(loader_of program)" renamed
		record -- ./renamed --library-path . --preload ./preloaded.so ./program 0.1
		assert_share 95 '^[^;]*;program;right$'
		assert_application program
	done
}

@test "a 32-bit program that is started through its loader is its own application" {
	require_32_bit
	build_spender program right -m32
	record -- "$(loader_of program)" ./program 0.1
	assert_share 95 '^[^;]*;program;right$'
	assert_application program
}

@test "a program that musl's loader starts is its own application" {
	require_command musl-gcc
	WORKLOAD_CC=musl-gcc build_spender program right
	record -- "$(loader_of program)" -- ./program 0.1
	assert_share 95 '^[^;]*;program;right$'
	assert_application program
}

@test "a program that a loader started before the recording is its own application" {
	build_spender program right
	spawn "$(loader_of program)" ./program
	wait_for grep -q 'libc\.so' "/proc/$!/maps"
	start_daemon
	await_samples $!
	assert_share 95 '^[^;]*;program;right$' "tgid:$!"
}

@test "what a loader does before it has mapped the program counts for the program" {
	build_spender program right
	record -- sh -c "for i in \$(seq 300); do $(loader_of program) ./program 0; done"
	(($(count_stacks '^[^;]*;program;') >= 100))
	(($(count_stacks '^[^;]*;ld[-.]') == 0))
}

@test "a 32-bit process that rewrites its vDSO changes no other's names" {
	require_32_bit
	build_workload vdso-vandal.c vandal -m32
	./vandal || skip "a process cannot write to its vDSO here"
	build_workload lifecycle.c narrow -m32
	record -- sh -c './vandal 0.6; ./narrow vdso'
	(($(count_stacks 'clock_gettime|__kernel_vsyscall' 'image:*/narrow' 'lib-image:*vdso*') > 0))
	(($(count_stacks wrong) == 0))
}
