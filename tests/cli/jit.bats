#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Generated code has the name that its address had at the time, whenever the runtime tells it.

load common
load attribution

setup() {
	common_setup
	require_x86_64
	build_workload runtime.c runtime
}

teardown() {
	common_teardown
	[[ ! -e maps ]] || xargs rm -f <maps
}

GENERATED='lib-image:*anon*'

await_stop() {
	wait_for grep -q 'State:.T' "/proc/$1/status"
}

# start_runtime STEP...: returns at its first stop, with its pid in $RUNTIME.
start_runtime() {
	spawn ./runtime "$@"
	RUNTIME=$!
	await_stop "$RUNTIME"
}

finish_runtime() {
	kill -CONT "$RUNTIME"
	wait "$RUNTIME"
}

# assert_explained TEXT [SPEC...]
assert_explained() {
	opreport --session-dir="$SESSION" --explain "${@:2}" | tee /dev/stderr | grep -qF -- "$1"
}

# has_exceeded_names PID
has_exceeded_names() {
	opcontrol --dump
	opreport --session-dir="$SESSION" "tgid:$1" 2>&1 |
		grep "user 60001 exceeded its share of the profile's room for names"
}

# Each of the two ran for half of the time. Samples of CPU time come evenly, so the margin is for
# the few milliseconds around the change, and for a busy machine's accounting.
assert_halves() {
	assert_share 40 ';first$' "$@"
	assert_share 40 ';second$' "$@"
}

@test "a reused address has each of the names in its map in turn" {
	start_daemon
	start_runtime map=first run=0.3 stop map=second run=0.3
	# This makes the daemon catch up, however busy the machine is, and writes no slice.
	opcontrol --status
	finish_runtime
	opcontrol --shutdown
	assert_halves "tgid:$RUNTIME"
}

@test "an address that a late map names twice has no name, and the report says why" {
	start_daemon
	start_runtime run=0.3 stop map=first map=second
	opcontrol --stop
	finish_runtime
	opcontrol --shutdown
	assert_share 95 ';[^;]*anon[^;]*$' "tgid:$RUNTIME"
	assert_explained 'reused addresses' "tgid:$RUNTIME"
}

@test "a jitdump names a reused address by its times, also for stacks" {
	record --callgraph -- ./runtime dump=first run=0.2 dump=second run=0.2
	assert_halves
}

@test "a map that is written at exit names the slices that were written before" {
	start_daemon
	start_runtime run=0.3 stop map=late
	opcontrol --dump
	assert_share 95 ';[^;]*anon[^;]*$' "tgid:$RUNTIME"
	finish_runtime
	opcontrol --shutdown
	assert_named late "tgid:$RUNTIME"

	oparchive --session-dir="$SESSION" -o archive "tgid:$RUNTIME"
	opreport -l archive:archive | grep -w late
}

@test "a map that is too large to keep whole names the code that came last" {
	start_daemon
	start_runtime map=old stop map=recent run=0.4
	yes '1 1 filler' | head -n 2000000 >>"$(<maps)"
	finish_runtime
	opcontrol --shutdown
	# The samples of the first two ticks of the kernel's clock are in doubt.
	assert_share 80 ';recent$' "tgid:$RUNTIME"
}

@test "a JIT map goes on naming samples after a reset" {
	start_daemon
	start_runtime map=wrong run=0.1 stop map=kept stop run=0.3
	opcontrol --dump
	kill -CONT "$RUNTIME"
	await_stop "$RUNTIME"
	opcontrol --reset
	finish_runtime
	opcontrol --shutdown
	assert_named kept "tgid:$RUNTIME"
}

@test "a forked child has its parent's names until it gives its own" {
	for file in map dump; do
		record -- ./runtime $file=inherited fork fork run=0.2
		assert_named inherited
	done
	record -- ./runtime dump=inherited fork run=0.2 exit dump=wrong
	assert_named inherited
	record -- ./runtime dump=first fork run=0.2 dump=second run=0.2
	assert_halves
}

@test "a child that was forked before the recording has its parent's names" {
	spawn ./runtime map=inherited fork stop run=0.3
	wait_for test -s child
	SPAWNED+=("$(<child)")
	await_stop "$(<child)"
	start_daemon
	kill -CONT "$(<child)"
	wait "${SPAWNED[0]}"
	opcontrol --shutdown
	assert_named inherited "tgid:$(<child)"
}

@test "a parent's late map names a child that has ended" {
	start_daemon
	start_runtime fork run=0.3 exit stop map=late
	opcontrol --stop
	finish_runtime
	opcontrol --shutdown
	assert_named late "tgid:$(<child)"
}

@test "a map that root wrote serves after the process has changed its user" {
	require_root
	record -- ./runtime map=early user=65534 run=0.2
	assert_named early
}

@test "a map that is refused is explained" {
	start_daemon
	start_runtime map=wrong stop run=0.3 stop
	chown 65534 "$(<maps)"
	kill -CONT "$RUNTIME"
	await_stop "$RUNTIME"
	opcontrol --shutdown
	assert_explained "$(<maps) was refused, because it belongs to user 65534" "tgid:$RUNTIME"
}

@test "a JVM that did not get to write its map is not advised the option that it has" {
	start_daemon
	start_runtime -XX:+DumpPerfMapAtExit run=0.3 stop
	opcontrol --shutdown
	assert_explained "jcmd $RUNTIME Compiler.perfmap" "tgid:$RUNTIME"
	run ! assert_explained DumpPerfMapAtExit "tgid:$RUNTIME"
}

@test "a JVM's map that is older than the samples is noted, and its gaps are explained" {
	build_workload member.c libjvm.so -shared -fPIC -DENTER=enter -DWORK=work
	start_daemon
	start_runtime map=followed stop run=0.1
	local other=$RUNTIME
	LD_PRELOAD=$PWD/libjvm.so start_runtime map=listed stop run=0.1
	local stale=$RUNTIME
	LD_PRELOAD=$PWD/libjvm.so start_runtime map=gone stop run=0.1
	echo '1 1 elsewhere' >"/tmp/perf-$RUNTIME.map"
	sleep 2.1 # the age from which a map is noted

	RUNTIME=$other finish_runtime
	opcontrol --dump
	run -0 opreport --session-dir="$SESSION" -l "tgid:$other"
	[[ $output == *followed* && $output != *'written before it ran'* ]]

	RUNTIME=$stale finish_runtime
	finish_runtime
	opcontrol --shutdown
	run -0 opreport --session-dir="$SESSION" -l "tgid:$stale"
	[[ $output == *listed* && $output == *'written before it ran'* ]]
	assert_explained "compiled afterwards; run \"jcmd $RUNTIME Compiler.perfmap" "tgid:$RUNTIME"
}

@test "a user with too many names loses some, and the report says so" {
	require_command setpriv
	build_workload many-names.c many-names -fno-omit-frame-pointer
	start_daemon --callgraph=70 --unwind=fp
	spawn setpriv --reuid=60001 --regid=60001 --clear-groups ./many-names 60000 1000 1e9
	local hog=$!
	echo "/tmp/perf-$hog.map" >>maps
	wait_for has_exceeded_names "$hog"
	kill -STOP "$hog"
	start_runtime map=whole stop run=0.3
	finish_runtime
	opcontrol --shutdown
	assert_named whole "tgid:$RUNTIME"
	assert_explained 'user 60001 exceeded its share' "tgid:$hog"
}

@test "Node.js is named by its map, and by its jitdump" {
	require_command node
	cat >work.js <<-'END'
		require('fs').appendFileSync('maps', `/tmp/perf-${process.pid}.map\n`);
		function hot(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) | 0; return s; }
		while (process.cpuUsage().user < 600000) hot(3000000);
	END
	for option in --perf-basic-prof --perf-prof; do
		record -- node $option work.js
		assert_share 90 'work\.js' "$GENERATED"
	done
}
