#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Work that would fool a sampler with a fixed period, or one that starts afresh in each thread.
# tests/unit/perf_periods.c has the narrow margins, which would take minutes of real sampling.

load common
load operf

setup_file() {
	export RHYTHMS=$BATS_FILE_TMPDIR/rhythms
	build_workload rhythms.c "$RHYTHMS" -pthread
}

# expect_even FIRST SECOND LEAST: two functions share at least that many samples, evenly to within
# five deviations of samples that fall at random. In step, one of them would have all.
expect_even() {
	awk -v a="$(samples_in "$1")" -v b="$(samples_in "$2")" -v least="$3" 'BEGIN {
		print a, b
		exit !(a + b >= least && (a - b) ^ 2 <= 25 * (a + b))
	}'
}

# expect_seconds PERIOD_US: the samples explain the CPU seconds in ./seconds. The margin is five
# deviations, and a fifth for time that a hypervisor takes and for jobs before the first drain.
expect_seconds() {
	awk -v got="$(tally stored)" -v period="$1" '{
		want = $1 * 1e6 / period
		print got, want
		margin = 5 * sqrt(want) + want / 5
		exit !(got >= want - margin && got <= want + margin)
	}' seconds
}

@test "the halves of each millisecond get even shares at exactly 1 kHz" {
	require_perf
	record -e TIMER:1000000 "$RHYTHMS" halves 1000 1
	expect_even first_half second_half 500
}

@test "the halves of each millisecond get even shares at 100 Hz" {
	require_perf
	record -e TIMER:10000000 "$RHYTHMS" halves 1000 2
	expect_even first_half second_half 100
}

@test "the halves of each millisecond get even shares from the default daemon" {
	require_system_wide
	opcontrol --no-vmlinux --start
	"$RHYTHMS" halves 1000 1
	opcontrol --shutdown
	expect_even first_half second_half 500
}

@test "a thread that wakes each millisecond gets the time that it took" {
	require_system_wide
	record -e TIMER:1000000 "$RHYTHMS" wakes 1000 1 >seconds
	expect_seconds 1000
}

@test "two functions that take page faults in turn get even shares of an even count" {
	require_perf
	record -e PAGE_FAULTS:100 "$RHYTHMS" faults 40000
	expect_even first_fault second_fault 380
	(($(samples_in first_fault) + $(samples_in second_fault) <= 420))
	expect_every_sample_accounted_for
}

@test "a thread for each short job is sampled, and no other program is" {
	require_system_wide
	spawn sh -c 'while :; do :; done'
	record -e TIMER:1000000 "$RHYTHMS" jobs 200 1 >seconds
	expect_seconds 1000
	opreport --session-dir="$SESSION" --by=process >processes
	grep rhythms processes
	run ! grep -w sh processes
}

@test "a process for each short job is sampled" {
	require_system_wide
	record -e TIMER:1000000 "$RHYTHMS" forks 400 1 >seconds
	expect_seconds 1000
}

# Each process takes some twenty faults, so none would reach the count by itself.
@test "the page faults of short processes are sampled" {
	require_system_wide
	record -e PAGE_FAULTS:100 "$RHYTHMS" forks 10 0.5
	(($(tally stored) >= 20))
}

# report_unprivileged ARGUMENT...: records as nobody with those arguments, and runs opreport.
report_unprivileged() {
	local place paranoid

	require_root
	require_command setpriv
	paranoid=$(</proc/sys/kernel/perf_event_paranoid)
	((paranoid == 1 || paranoid == 2)) || skip "kernel.perf_event_paranoid is $paranoid, not 1 or 2"
	# The folders above ours are private, so that user gets one elsewhere.
	place=$(mktemp -d /tmp/domprof-test.XXXXXX)
	cp "$RHYTHMS" "$(command -v operf)" "$place"
	chown -R 65534 "$place"
	(cd "$place" && setpriv --reuid=65534 --regid=65534 --clear-groups \
		./operf "$@") || true
	run opreport --session-dir="$place/oprofile_data"
	rm -r "$place"
}

@test "a user who may not sample whole CPUs is told what short threads have cost" {
	report_unprivileged -e TIMER:1000000 ./rhythms jobs 200 1
	[[ $output == *' % is missing: '*' threads ended, '*'record as root'* ]]
}

@test "that user is told of other events too, and even if no sample was taken" {
	report_unprivileged -e PAGE_FAULTS:100000 ./rhythms forks 10 0.5
	[[ $output == *'the samples of PAGE_FAULTS may be far too few'* ]]
}
