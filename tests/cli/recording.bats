#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# What the perf source and the recorder make of known work, and of being too slow for it.

load common
load operf

# The largest error is that of the 60 %: sqrt(0.6 * 0.4 / 7000) = 0.59 points, so 3 points are 5.1
# standard deviations, and a sound recorder fails one run in 3 million.
expect_60_30_10() {
	local name share count total=0
	local -A counts

	for name in sixty thirty ten; do
		counts[$name]=$(samples_in "$name" "image:$SHARES")
		((total += counts[$name]))
	done
	((total >= 7000))
	for share in sixty:60 thirty:30 ten:10; do
		count=${counts[${share%:*}]}
		echo "$share: $count of $total"
		((100 * count >= (${share#*:} - 3) * total && 100 * count <= (${share#*:} + 3) * total))
	done
}

record_until_7000() {
	record --append "$SHARES" 800 && (($(opreport --session-dir="$SESSION" -l "image:$SHARES" 2>/dev/null |
		awk '$NF ~ /^(sixty|thirty|ten)$/ { sum += $1 } END { print sum + 0 }') >= 7000))
}

@test "operf finds a 60/30/10 split within 3 points" {
	require_perf
	wait_for record_until_7000
	expect_60_30_10
	expect_every_sample_accounted_for
}

@test "the daemon's running totals are those of its profile" {
	require_system_wide
	opcontrol --start
	"$SHARES" 50
	opcontrol --dump
	"$SHARES" 50
	opcontrol --stop
	expect_every_sample_accounted_for
	run -0 opcontrol --status
	[[ $output == *"Samples: $(tally taken) taken = $(tally stored) stored"* ]]
}

@test "several events are counted at once, in the order given" {
	require_perf
	record --events 'PAGE_FAULTS:1, TIMER:100000' "$SHARES" 50
	run -0 opreport --session-dir="$SESSION" -l
	awk '$NF == "sixty" && $1 <= 1 && $3 > 1 { timed = 1 } $1 + 0 > 0 { faulted = 1 }
		END { exit !(timed && faulted) }' <<<"$output"
}

@test "a stack runs from the kernel into user space" {
	require_system_wide
	record --callgraph dd if=/dev/zero of=/dev/null bs=1M count=1000
	opreport --session-dir="$SESSION" --format=folded | grep -E 'read[^;]*;.*;vfs_read'
}

@test "--separate-cpu puts samples on the CPU that took them" {
	require_perf
	cpu=$(sed -n 's/^Cpus_allowed_list:.*[-,[:space:]]//p' /proc/self/status)
	record --separate-cpu taskset -c "$cpu" "$SHARES" 30
	count=$(samples_in sixty "cpu:$cpu")
	((count > 0 && count == $(samples_in sixty --merge=cpu)))
}

# run_while_frozen SCRIPT OPTION...: operf is stopped for just as long as the script runs.
run_while_frozen() {
	mkfifo go
	record_in_background "${@:2}" sh -c ': <go; eval "$0"; touch ran; : <go' "$1"
	freeze "$OPERF"
	: >go
	wait_for test -e ran
	kill -CONT "$OPERF"
	: >go
	wait "$OPERF"
}

# Every page fault is sampled, so the same work gives nearly the same total.
@test "an overflow is counted, with advice" {
	require_perf
	[[ $(uname -r) != [45].* ]] || skip "Linux before 6.0 cannot count a loss at the very end"
	work='for i in $(seq 40); do /bin/true; done'
	record -e PAGE_FAULTS:1 sh -c "$work; touch warm"
	whole=$(tally taken)

	run_while_frozen "$work" -e PAGE_FAULTS:1 --cpu-buffer-size=1
	lost=$(tally lost-overflow)
	echo "$lost lost of $(tally taken); $whole without a loss"
	((lost > 0 && $(tally missed-records) == 0))
	# Address randomisation moves each process's 50 faults or more by up to 3.
	((10 * $(tally taken) > 9 * whole && 10 * $(tally taken) < 11 * whole))
	expect_every_sample_accounted_for
	grep "^warning: $lost samples lost: .*--cpu-buffer-size" messages
	opreport --session-dir="$SESSION" 2>&1 >/dev/null | grep -e --cpu-buffer-size
}

has_missed_records() { opcontrol --dump && (($(tally missed-records) > 0)); }

@test "maps are read again after their records were lost" {
	require_system_wide
	cpu=$(sed -n 's/^Cpus_allowed_list:.*[-,[:space:]]//p' /proc/self/status)
	opcontrol --start
	daemon=$(<"$SESSION/lock")
	mkfifo go
	freeze "$daemon"
	# 20,000 renames of 40 bytes overfill that CPU's ring, so the exec behind them is lost.
	spawn taskset -c "$cpu" bash -c 'for ((i = 0; i < 20000; i++)); do echo -n x >/proc/self/comm; done
		exec "$0" 100 0 go' "$SHARES" >ready
	worker=$!
	wait_for test -s ready
	kill -CONT "$daemon"
	has_missed_records
	: >go
	wait "$worker"
	opcontrol --dump
	(($(samples_in sixty "image:$SHARES") > 0))
}

@test "a slice is written every 10 s without being asked for" {
	require_perf
	record_in_background sh -c '"$0" 20; exec sleep 600' "$SHARES"
	is_written() { (($(samples_in sixty) > 0)); }
	wait_for is_written
	end_recording || true
}

@test "replayed records of many CPUs and domains are all stored" {
	run -0 "$TOP_BUILDDIR/tests/bench/replay" "$SESSION" samples=51200 depth=4 processes=50
	[[ $output == '51200 '* ]]
	expect_every_sample_accounted_for
	(($(opreport --session-dir="$SESSION" --domains 2>/dev/null | grep -c ' guest[0-9]') == 100))
}
