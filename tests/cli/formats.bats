#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# A profile of each released format version opens, whole. The stored profiles must never change.

load common
load report

# It was recorded on Xen under emulation, with three guests, call graphs and both Xen sources.
@test "a profile of format version 1 gives the reports that it always gave" {
	data=$BATS_TEST_DIRNAME/data/format-1
	report() { opreport --session-dir="$data" --root="$PWD/nowhere" "$@"; }

	{
		report --domains --verbose=stats 2>messages
		grep '^stats:' messages
		report
		report --symbols --threshold=0.5
		report --callgraph --include-symbols=chacha_permute
	} >reports
	diff -u "$data/reports" reports
}

# "current" was recorded on Xen under emulation, with two guests and both Xen sources. "scripted" is
# from make-profile, and has what that recording lacks: stacks, threads, cgroups, labels and waits.
@test "a profile of format version 2 gives the reports that it always gave" {
	data=$BATS_TEST_DIRNAME/data/format-2
	report() { opreport --session-dir="$data" --root="$PWD/nowhere" "$@"; }

	{
		report --domains --verbose=stats 2>messages
		grep '^stats:' messages
		report --symbols --threshold=2
		report -n --by=domain,process,pid,thread,mode
		report -n --by=domain time:@1798516445..@1798516448
		report --format=json | jq -c '.profile | .architecture, .domains[]'
		report -n session:scripted --by=process,pid,thread,tid,cpu,cgroup,function
		report -n session:scripted --by=thread,state,behind
		report -n session:scripted --by=thread time:@1002..@1004
		report session:scripted --format=folded
	} >reports
	diff -u "$data/reports" reports
}

# It is from tests/bench/history.c, and has merged segments of two tiers beside a recorded one.
@test "merged history of format version 2 gives the reports that it always gave" {
	data=$BATS_TEST_DIRNAME/data/format-2
	report() { opreport --session-dir="$data" --root="$PWD/nowhere" session:merged "$@"; }

	{
		report --symbols --threshold=0.5
		report -n --by=process,pid --threshold=1
		report --format=folded | LC_ALL=C sort -k2,2nr -k1,1 | sed -n 1,5p
	} >reports
	diff -u "$data/merged-reports" reports
}

later_script() {
	cat <<-EOF
		event TIMER 1000000 ns
		domain 0 testhost native
		image jit anon path=anon later-kind=jitdump
		source ibs
		90 jit:compiled
		tally late 10 class=lost text=too%20late advice=hurry
		tally boring 5 class=discarded
		tally hiccup 2 class=incident text=the%20counter%20stalled
		slice 1000 1010
		tally torn 1 class=lost
		slice 1010 1020
	EOF
}

@test "a later release's sources, outcomes and kinds of image are shown by name, and losses count" {
	later_script | make_profile
	expect_rows -l --verbose=stats <<<'90 100.000 compiled'
	cat errors
	grep 'Lost samples detected' errors
	grep -F '10 of 101 samples were lost (too late); hurry' errors
	grep -F '1 of 101 samples were lost (torn)' errors
	grep -F 'the counter stalled, 2 times' errors
	grep -F 'images of the kind "jitdump"' errors
	grep 'source=ibs taken=106 stored=90 lost=11 discarded=5 .* missed-records=0 lost-late=10 lost-torn=1 discarded-boring=5 hiccup=2$' errors

	report --format=json | jq -c '.profile | .samples[0].source, .images[0].unknown_kind,
		(.accounting[] | select(.reason) | [.source, .outcome, .reason, .count, .text])' >members
	diff -u - members <<-EOF
		"ibs"
		"jitdump"
		["ibs","lost","late",10,"too late"]
		["ibs","lost","torn",1,"torn"]
		["ibs","discarded","boring",5,"boring"]
		["ibs","incident","hiccup",2,"the counter stalled"]
	EOF
}

@test "the measure, the architecture and the kernel's own CPU time are stored" {
	make_profile <<-EOF
		setup architecture=aarch64
		event WAIT 1 ns measure=waiting
		domain 0 testhost native kernel-cpu-ms=7
		image app file path=/gone/bin/app
		1 app:sleep weight=5000
		slice 1000 1010
	EOF
	[ "$(report --format=json | jq -c '.profile | [.architecture, .events[0].measure,
		.domains[0].kernel_cpu_ns, .samples[0].weight]')" = '["aarch64","waiting-time",7000000,5000]' ]
}
