#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Samples go to the code that was at their address at their time, in whatever process.

load common
load attribution

teardown() {
	common_teardown
	[[ ! -s jit.pid ]] || rm -f "/tmp/perf-$(<jit.pid).map"
}

@test "a library that is unloaded keeps its samples when another takes its address" {
	build_workload lifecycle.c lifecycle
	build_spender one.so first -shared -fPIC
	build_spender two.so other -shared -fPIC
	record -- ./lifecycle dlopen ./one.so first ./two.so other >addresses
	[[ $(sort -u addresses | wc -l) == 1 ]]
	assert_named first 'lib-image:*/one.so'
	assert_named other 'lib-image:*/two.so'
	assert_share 95 ';(first|other)$'
}

@test "a child has its parent's code until one of its threads runs another program there" {
	build_workload lifecycle.c lifecycle -no-pie
	build_spender next after_exec -no-pie
	record -- ./lifecycle exec ./next 0.15
	assert_named before_exec 'image:*/lifecycle'
	assert_named after_exec 'image:*/next'
}

@test "a process older than the recording is named, though its main thread is gone" {
	build_workload lifecycle.c lifecycle
	spawn ./lifecycle leader
	wait_for grep -q 'State:.Z' "/proc/$!/status"
	start_daemon
	await_samples $!
	assert_share 95 ';lifecycle;survivor$' "tgid:$!"
}

@test "a path is kept whole, whether a record or /proc gives it" {
	local folder=$'a b\nc\\012 \xff\xfe 日本 (deleted)' older

	mkdir "$folder"
	build_spender "$folder/x (deleted)" odd
	spawn "$folder/x (deleted)"
	older=$!
	start_daemon
	await_samples $older
	end_workload $older
	spawn "$folder/x (deleted)"
	await_samples $!
	assert_named odd "tgid:$older"
	assert_named odd "tgid:$!"
	# The file was found by its path, and not by way of a copy.
	run ! is_captured "$folder/x (deleted)"
}

@test "thousands of short processes have their images" {
	require_root
	require_system_wide
	cp /bin/sh short-shell
	cp /bin/true short-true
	record --system-wide -- ./short-shell -c \
		'for job in 1 2 3 4; do (for i in $(seq 500); do ./short-true; done) & done; wait'
	local all unplaced

	# A process whose maps were lost has no application, but still shows by its name.
	all=$(count_stacks '^[^;]*;.?short-')
	unplaced=$(count_stacks '^[^;]*;.?short-.*(unknown|ambiguous)')
	echo "$unplaced of $all samples lack an image"
	((all >= 1000 && unplaced * 1000 < all))
}

@test "the vDSO is one image with its functions, wherever it is mapped" {
	build_workload lifecycle.c lifecycle
	record -- sh -c './lifecycle vdso; ./lifecycle vdso'
	run -0 --separate-stderr opreport --session-dir="$SESSION" --merge=lib
	[[ $(grep -c '\[vdso\]' <<<"$output") == 1 ]]
	(($(count_stacks 'clock_gettime' 'lib-image:*vdso*') > 0))
}

@test "a 32-bit program has the vDSO of its own ABI" {
	require_32_bit
	build_workload lifecycle.c narrow -m32
	start_daemon
	spawn sh -c 'while ./narrow vdso; do :; done'
	wait_for has_samples 300 'image:*/narrow' 'lib-image:*vdso*'
	end_workload $!
	(($(count_stacks 'clock_gettime|__kernel_vsyscall' 'image:*/narrow' 'lib-image:*vdso*') > 0))
}

@test "JIT code has its latest name, after its process has ended" {
	require_x86_64
	build_workload jit.c jit
	for memory in '' memfd; do
		record -- ./jit 0.3 $memory >jit.pid
		rm "/tmp/perf-$(<jit.pid).map"
		assert_named 'generated loop'
	done
}

@test "JIT code is named under a container's pid and /tmp, after both are gone" {
	require_x86_64
	require_namespaces
	build_workload jit.c contained-jit
	start_daemon
	spawn unshare --mount --pid --kill-child sh -c 'mount -t tmpfs none /tmp && exec ./contained-jit'
	wait_for has_samples 600 'image:*/contained-jit'
	end_workload $!
	opcontrol --shutdown
	assert_named 'generated loop' 'image:*/contained-jit'
}

@test "another user's JIT map is not believed" {
	require_x86_64
	require_root
	build_workload jit.c jit
	spawn ./jit >jit.pid
	wait_for test -s jit.pid
	chown 65534 "/tmp/perf-$!.map"
	start_daemon
	await_samples $!
	assert_share 95 ';[^;]*anon[^;]*$' "tgid:$!"
}

@test "BPF programs are named, older than the recording or not" {
	local older

	require_root
	build_workload bpf-loop.c bpf-loop
	./bpf-loop probe || skip "cannot load BPF programs"
	grep -qs '[12]' /proc/sys/net/core/bpf_jit_enable || skip "BPF programs are interpreted"
	spawn ./bpf-loop >loaded
	older=$!
	wait_for test -s loaded
	EVENT=TIMER:500000 start_daemon
	await_samples $older
	end_workload $older
	spawn ./bpf-loop
	await_samples $!
	end_workload $!
	# The rest of their time goes to loading the program and to calling it.
	for pid in "${SPAWNED[@]}"; do
		assert_share 50 'bpf_prog_[0-9a-f]+_divide_.k.$' "tgid:$pid"
		(($(count_stacks 'unknown|\[bpf\]' "tgid:$pid") == 0))
	done
}
