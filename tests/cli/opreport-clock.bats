#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# What reports say when the samples and the kernel's account of CPU time disagree.

load common
load report

# warning_for SAMPLES ACCOUNT [LINE [EVENT]]: the warnings about a profile with one function.
warning_for() {
	rm -rf "$SESSION"
	make_profile <<-EOF
		event ${4:-TIMER 1000000 ns}
		domain 0 testhost native $2
		image kernel kernel
		$1 kernel:work
		${3-}
		slice 1000 1010
	EOF
	report -l 2>&1 >/dev/null | sed -n 's/^warning: the samples of //p'
}

@test "samples that explain the kernel's account get no warning" {
	[[ -z $(warning_for 9500 kernel-cpu-ms=10000) ]]
	report --verbose=debug 2>&1 | grep 'TIMER explain 9.500 s, and the kernel accounts 10.000 s'
	[[ -z $(warning_for 10500 kernel-cpu-ms=10000) ]]
	# So few samples may be this far off by chance.
	[[ -z $(warning_for 30 kernel-cpu-ms=50) ]]
	[[ -z $(warning_for 100 '') ]]
}

@test "too little is told with its amount and its cause" {
	local start='TIMER explain 4.000 s, and the kernel accounts 10.000 s of CPU time, so 60 % is missing: '

	[[ $(warning_for 4000 kernel-cpu-ms=10000) == "${start}the timer did not keep up"* ]]
	[[ $(warning_for 4000 kernel-cpu-ms=10000 'tally throttled 5') == "${start}the kernel throttled"* ]]
	[[ $(warning_for 4000 'kernel-cpu-ms=10000 ended=9000 unseen=9000') == "${start}9000 threads ended"* ]]
	[[ $(warning_for 4000 'kernel-cpu-ms=10000 unfollowed-ms=5900') == "${start}for 5.900 s"*set-user-ID* ]]
}

@test "too much is told with its amount and its cause" {
	local start='TIMER explain 15.000 s, and the kernel accounts 10.000 s of CPU time, so 5.000 s is too much: '

	[[ $(warning_for 15000 'kernel-cpu-ms=10000 stolen-ms=5000') == "${start}the timer ran on"* ]]
	[[ $(warning_for 15000 kernel-cpu-ms=10000) == "${start}the kernel counts"* ]]
}

@test "samples that were lost or filtered out are not missing twice" {
	[[ -z $(warning_for 4000 kernel-cpu-ms=10000 'tally overflow 6000') ]]
	[[ -z $(warning_for 4000 kernel-cpu-ms=10000 'tally filter 6000') ]]
}

@test "an event of one mode is held against that mode's time" {
	local event='TIMER 1000000 ns user=0' account='kernel-cpu-ms=40000 user-ms=30000 system-ms=10000'

	[[ -z $(warning_for 10000 "$account" '' "$event") ]]
	[[ $(warning_for 4000 "$account" '' "$event") == *'10.000 s of system time, so 60 % is missing'* ]]
}

@test "a short profile of one mode that lacks four fifths is not put down to chance" {
	local account='kernel-cpu-ms=545 user-ms=220 system-ms=325 ended=600 unseen=600'

	[[ $(warning_for 68 "$account" '' 'TIMER 1000000 ns user=0') == *'79 % is missing: 600 threads'* ]]
}

@test "cycles allow for a CPU that changes its speed" {
	local event='CYCLES 2000000 cycles'

	[[ -z $(warning_for 4000 kernel-cpu-ms=10000 '' "$event") ]]
	[[ $(warning_for 500 kernel-cpu-ms=10000 '' "$event") == *'95 % is missing: the counter did not run'* ]]
}

@test "a selection does not change what is held against the account" {
	warning_for 4000 kernel-cpu-ms=10000 '6000 kernel:other comm=other'
	run -0 report -l process:other
	[[ $output == *other* && $output != *'is missing'* ]]
}
