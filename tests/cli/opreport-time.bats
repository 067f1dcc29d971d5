#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# time: in a profile specification, on both store formats.

load common
load report

export TZ=UTC

# stat_of KEY SPECIFICATION...: a figure of the accounting for all domains. Leaves stderr in "errors".
stat_of() {
	report --verbose=stats image:/none "${@:2}" 2>errors >/dev/null || true
	sed -n "s/^stats: domain=all .* $1=\([0-9]*\).*/\1/p" errors
}

# One function for each second that has samples, with a power of two as its count.
seconds_script() {
	linux_images
	cat <<-EOF
		1 app:first app=app second=1000
		2 app:third app=app second=1002
		4 app:fourth app=app second=1003
		8 app:last app=app second=1009
		tally idle 100
		slice 1000 1010
		16 app:first app=app second=1010
		32 app:last app=app second=1019
		slice 1010 1020
	EOF
}

# A guest that is busy in one second, for which the timer has nine tenths of its samples.
burst_script() {
	cat <<-EOF
		setup unfiltered=1
		event TIMER 1000000 ns
		domain 0 Domain-0 pv cpu-ms=500
		image kernel kernel
		500 kernel:netback second=1003
		source xen-timer
		domain 2 web01 hvm cpu-ms=1000 paused-ms=20
		image kernel2 kernel
		900 kernel2:serve second=1003 looks=90
		tally unreadable 50
		slice 1000 1010
	EOF
}

# The slices of the stored profile begin at 1798183598.7, 608.8, 618.7, 629.2, 639.0, 649.0 and 659.2.
use_format_1() {
	cp -r "$BATS_TEST_DIRNAME/data/format-1" "$SESSION"
}

@test "a range takes just its seconds, and says nothing of it" {
	seconds_script | make_profile
	expect_rows -l time:@1002..@1004 <<-EOF
		4 66.6667 fourth
		2 33.3333 third
	EOF
	[ ! -s errors ]
	expect_rows -l time:@1009..@1011 <<-EOF
		16 66.6667 first
		8 33.3333 last
	EOF
	for range in @1003.. ..@1003 @5..@5000; do
		report "time:$range" >/dev/null 2>errors
		[ ! -s errors ]
	done
	expect_refusal 'too strict' time:@1004..@1009
}

@test "ranges that touch share out every sample, and every discard" {
	seconds_script | make_profile
	for step in 1 3 7; do
		stored=0 taken=0
		for ((from = 999; from < 1021; from += step)); do
			stored=$((stored + $(stat_of stored "time:@$from..@$((from + step))")))
			taken=$((taken + $(stat_of taken "time:@$from..@$((from + step))")))
		done
		[ "$stored $taken" = '63 163' ]
	done
}

@test "several ranges in one slice take each of their seconds once" {
	seconds_script | make_profile
	[ "$(stat_of stored time:@1000..@1001,@1003..@1005,@1004..@1011)" = 29 ]
	[ "$(report --format=json time:@1000..@1001,@1003..@1005 | jq .profile.sampled_ns)" = 3000000000 ]
}

@test "a cut keeps the threads and labels of its seconds" {
	make_profile <<-EOF
		$(linux_images)
		setup separate=3 threads=1
		3 app:work app=app tgid=7 thread=early label=state=blocked second=1001
		5 app:work app=app tgid=8 thread=late label=state=blocked second=1005
		7 app:work app=app tgid=8 thread=late label=state=runnable second=1005
		9 app:work app=app tgid=8 thread=late label=state=runnable second=1008
		slice 1000 1010
	EOF
	report --by=pid,thread,state --format=csv time:..@1006 | tr -d '\r' | sed 1d |
		awk -F, '{ print $1, $(NF - 2), $(NF - 1), $NF }' >rows
	diff -u - rows <<-EOF
		7 8 late runnable
		5 8 late blocked
		3 7 early blocked
	EOF
}

@test "in a cut slice CPU time goes with the samples, and every output calls it an estimate" {
	burst_script | make_profile
	expect_rows --domains time:@1003..@1005 <<-EOF
		2 web01 920 64.7887 0.920 - 100.000 0 0 0 0.020 2.1739 90
		0 Domain-0 500 35.2113 0.500 - 100.000 0 0 0 0.000 0 500
	EOF
	grep 'time: cuts a slice; .* are estimates.* (2.0 s of the 2.0 s read)' errors
	[ "$(stat_of taken time:@1003..@1005)" = 1410 ]
	grep 'taken=1410 stored=1400 lost=10 discarded=0 .* apportioned-ms=2000$' errors
	[ "$(report --format=json time:@1003..@1005 |
		jq '.profile.notes[] | select(.kind == "apportioned").duration_ns')" = 2000000000 ]
	report --format=pprof time:@1003..@1005 | gunzip | grep -a 'are estimates'
}

@test "a second of dom0 is thinned as its whole slice is, though alone it has too few samples to tell" {
	{
		printf '%s\n' 'setup unfiltered=1' 'event TIMER 1000000 ns' \
			'domain 0 Domain-0 pv cpu-ms=750' 'image kernel kernel'
		printf '100 kernel:netback second=%d\n' {1000..1009}
		echo 'slice 1000 1010'
	} | make_profile
	expect_rows <<<'750 100.000 vmlinux'
	expect_rows time:@1004..@1005 <<<'75 100.000 vmlinux'
	grep "^25 of dom0's samples are left out" errors
}

@test "a range that holds whole slices estimates nothing" {
	burst_script | make_profile
	report --domains --verbose=stats >whole 2>&1
	report --domains --verbose=stats time:@1000..@1010 2>&1 | diff -u whole -
	run -1 grep 'estimates\|apportioned' whole
}

@test "a range inside a slice of format 1 takes that slice once, and says which time that was" {
	use_format_1
	whole=$(stat_of stored time:@1798183608..@1798183618)
	((whole > 0))
	for range in @1798183610..@1798183612 @1798183610..@1798183611,@1798183615..@1798183616; do
		[ "$(stat_of stored "time:$range")" = "$whole" ]
		grep -F "time: read $(date -d @1798183608 +%FT%T)..$(date -d @1798183618 +%FT%T), since" errors
	done
}

@test "ranges as long as a slice of format 1 share out the slices by their midpoints" {
	use_format_1
	for first in 1798183590 1798183593 1798183597; do
		sum=0
		for ((from = first; from < 1798183670; from += 10)); do
			sum=$((sum + $(stat_of stored "time:@$from..@$((from + 10))")))
		done
		[ "$sum" = "$(stat_of stored)" ]
	done
	[ "$(stat_of stored time:@1798183606..@1798183611)" = 0 ]
	grep 'time: read nothing' errors
}

@test "with format 1, only an end that falls within a slice is worth a note" {
	use_format_1
	for range in @1798183500.. ..@1798183700 @1798183608..@1798183700; do
		stat_of stored "time:$range"
		run -1 grep 'time: read' errors
	done
	stat_of stored time:@1798183615..
	grep -F "time: read $(date -d @1798183618 +%FT%T)..$(date -d @1798183662 +%FT%T), since" errors
}

@test "one range takes whole slices of format 1 and seconds of format 2" {
	use_format_1
	last=$(stat_of stored time:@1798183659..)
	make_profile <<-EOF
		$(linux_images)
		1 app:early app=app second=1798183671
		2 app:late app=app second=1798183675
		slice 1798183670 1798183680
	EOF
	[ "$(stat_of stored time:@1798183659..@1798183673)" = $((last + 1)) ]
	run -1 grep 'time: read' errors
}
