#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# --wait on real threads. The workload times its own waits, so a busy machine moves both figures.
# shellcheck disable=SC2154 # run sets stderr.

load common
load operf

setup_file() {
	export WAITER=$BATS_FILE_TMPDIR/waiter
	build_workload waiter.c "$WAITER" -pthread -fno-omit-frame-pointer
}

setup() {
	common_setup
	require_system_wide
}

report() { opreport --session-dir="$SESSION" "$@"; }

# waited FUNCTION [SPEC...]: the seconds of the waits that have it on their stack.
waited() {
	report --by=function --total --format=csv event:WAIT 'activity:*' "${@:2}" 2>/dev/null |
		awk -F, -v name="$1" '$7 == name { sum = $6 } END { print sum + 0 }'
}

# timed FUNCTION: what the workload has written to the file "truth" for it.
timed() { awk -v name="$1" '$1 == name { print $2 }' truth; }

# holds EXPRESSION
holds() {
	echo "$1"
	awk "BEGIN { exit !($1) }"
}

# The two clocks differ by what a hypervisor steals while the thread runs, which is microseconds.
expect_as_timed() {
	local ours theirs

	ours=$(waited "$@") theirs=$(timed "$1")
	holds "$ours > 0.95 * $theirs && $ours < 1.05 * $theirs"
}

start_stuck_process() {
	spawn "$WAITER" stuck >ready
	STUCK=$!
	wait_for test -s ready
	wait_for grep -q ') S ' "/proc/$STUCK/stat"
}

@test "a command's waits are timed by their stacks, with either unwinder" {
	for unwinder in fp dwarf; do
		# It runs for about a millisecond, and the last check needs a sample of that.
		record --wait --events=TIMER:50000 --unwind=$unwinder "$WAITER" naps >truth
		expect_as_timed nap_briefly
		expect_as_timed nap_long
		report --format=folded state:blocked >stacks
		grep -E ';main;(naps;)?nap_long;.*nanosleep[^;]*_\[k\] [0-9]+$' stacks
		run -1 grep schedule stacks
	done
	[[ $(report --by=function --total --format=csv state:blocked -i nap_briefly | tail -1) == 0,*,10,*,nap_briefly ]]
	run -0 --separate-stderr report -l
	[[ $stderr == *'add event:WAIT to see it'* && $output != *WAIT* ]]
}

@test "a thread that is kept from its CPU is runnable" {
	record --wait "$WAITER" crowd >truth
	# Each spins for 0.3 s, so the one that ends last has waited for about that long.
	holds "$(waited spin state:runnable) > 0.25 && $(waited spin state:runnable) < 1.05 * $(timed spin)"
	holds "$(waited spin state:blocked) < 0.05"
	# The interrupt that has preempted it is left off its stack.
	report --by=function --format=csv state:runnable | grep ',spin$'
}

@test "the whole machine's waits are recorded, and each second has its part of a long one" {
	# Other programs can use up the copies of stacks, and a busy recorder may not read this one
	# in time either. With fp every wait has its own chain.
	record --wait --system-wide --unwind=fp --cpu-buffer-size=200000 "$WAITER" naps >truth
	expect_as_timed nap_long process:waiter
	record --wait --duration=3.2 "$WAITER" stuck
	second=$(($(report --format=json event:WAIT | jq .profile.start_ms) / 1000 + 2))
	[[ $(waited stuck "time:@$second..@$((second + 1))") == 1 ]]
}

@test "a process that was waiting already is counted from start to end, with its stack" {
	start_stuck_process
	record --wait --pid="$STUCK" sleep 2
	sampled=$(report --format=json event:WAIT | jq '.profile.sampled_ns / 1e9')
	holds "$(waited stuck) > 0.95 * $sampled && $(waited stuck) < 1.05 * $sampled"
	[[ $(report --by=process,state --format=csv | tail -n +2) == 1,100.0000,*,waiter,blocked ]]
	run -1 report
	[[ $output == *'too strict ?'*'hint: there are no such samples of CPU time; add event:all'* ]]
}

has_waited_for() {
	opcontrol --dump
	holds "$(waited stuck "pid:$STUCK") > $1"
}

@test "the daemon counts a wait that goes on at each dump, and none while it is stopped" {
	require_root
	opcontrol --start --wait
	opcontrol --status | grep -x 'Waits: recorded'
	start_stuck_process
	wait_for has_waited_for 0.5
	wait_for has_waited_for "$(waited stuck "pid:$STUCK")"
	opcontrol --stop
	sleep 1
	before=$(waited stuck "pid:$STUCK")
	opcontrol --start
	wait_for has_waited_for "$before"
	opcontrol --shutdown
	holds "$(waited stuck "pid:$STUCK") < $(report --format=json event:WAIT "pid:$STUCK" | jq '.profile.sampled_ns / 1e9')"
	run -1 grep WAIT "$HOME/.oprofile/daemonrc"
}

@test "threads that only idle are left out where they would bury the rest" {
	record --wait "$WAITER" pool >truth
	expect_as_timed take_lock
	report --format=folded state:blocked >stacks 2>errors
	sort -k2 -n stacks | tail -1 | grep ';take_lock;'
	run -1 grep ';idler;' stacks
	grep 's of waiting is left out, as its threads hardly ran; activity:idle shows it' errors
	report --format=folded activity:idle | grep ';idler;'
	report --by=activity --format=csv | sed -n 2p | grep ',idle$'
}

@test "in a storm of switches all time is kept, shares stay right, and one long wait stands out" {
	for unwinder in fp dwarf; do
		record --wait --unwind=$unwinder --cpu-buffer-size=200000 "$WAITER" storm 2 >truth
		cat truth
		(($(tally lost) == 0))
		expect_as_timed nap_long
		quick=$(waited ask_quick) slow=$(waited ask_slow)
		share="$(timed ask_slow) / ($(timed ask_slow) + $(timed ask_quick))"
		# By count the two would be even. The clocks part up to 2 µs into a switch, of waits that
		# take about 5 and 13, which moves the share by up to 8 points.
		holds "$slow / ($slow + $quick) > $share - 0.1 && $slow / ($slow + $quick) < $share + 0.1"
		holds "$(report --by=thread --format=csv event:WAIT | awk -F, '{ sum += $1 } END { print sum }') > 0.9 * $(timed switches)"
		(($(cat "$SESSION"/samples/current/*.seg | wc -c) < 200000))
	done
}

@test "after switches were lost the report says so, and a wait that began meanwhile is found" {
	record_in_background --wait sh -c 'echo $$ >pid; until [ -e go ]; do sleep 0.1; done; "$0" storm 1; exec "$0" stuck' "$WAITER"
	wait_for test -s pid
	SPAWNED+=("$(<pid)")
	freeze "$OPERF"
	touch go
	wait_for grep -q ready prompt
	kill -CONT "$OPERF"
	found() { [[ $(waited stuck) != 0 ]]; }
	wait_for found
	kill -TERM "$OPERF"
	wait "$OPERF" || true
	report --by=state 2>&1 | grep 'records of switches were lost (buffer overflow), so WAIT is under-counted'
}

@test "without the permission, --wait says which it takes" {
	require_root
	require_command setpriv
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs kernel.perf_event_paranoid=2"
	place=$(mktemp -d /tmp/domprof-test.XXXXXX)
	cp "$(command -v operf)" "$place"
	chown -R 65534 "$place"
	run env -C "$place" setpriv --reuid=65534 --regid=65534 --clear-groups ./operf --wait true
	rm -r "$place"
	[[ $status == 1 && $output == *'cannot record waits'*CAP_PERFMON*'sysctl kernel.perf_event_paranoid=1'* ]]
}
