#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# What reports make of exits and waits. The Xen suite records them.

load common
load operf
load report

# web01 ran for 1 s, by the timer 0.8 s of it in a program. Xen had 0.3 s of the one and 0.1 s of the other.
traced_script() {
	cat <<-EOF
		setup unfiltered=1 threads=1
		event TIMER 1000000 ns
		domain 0 Domain-0 pv cpu-ms=100
		image kernel kernel
		image nowhere0 unplaced path=[no%20address]
		100 kernel:serve
		source xen-timer
		domain 2 web01 hvm cpu-ms=1000
		image app file path=/gone/miner
		image kernel2 kernel
		image nowhere2 unplaced path=[no%20address]
		800 app:probe app=app
		200 kernel2:kick
		source xentrace
		event XEN_EXITS 1 ns measure=occurrences
		60000 app:probe app=app label=reason=CPUID weight=300000000
		500 kernel2:kick label=reason=hypercall%20event_channel_op weight=100000000
		domain 0 Domain-0 pv
		1500 nowhere0:[no%20address] mode=unknown label=reason=hypercall%20domctl weight=0
		event XEN_WAIT 1 ns measure=waiting
		900 nowhere0:[no%20address] mode=unknown label=behind=(idle) label=pcpu=1 weight=9000000
		domain 2 web01 hvm
		10 nowhere2:[no%20address] mode=unknown label=behind=db;01 label=pcpu=0 weight=991000000
		${1-}
		slice 1000 1010
	EOF
}

@test "exits and waits are grouped by their labels, and an exit with no duration shows none" {
	traced_script | make_profile
	expect_rows --by=domain,reason,function event:XEN_EXITS <<-EOF
		60000 96.7742 0.300000 web01 CPUID probe
		1500 2.4194 - Domain-0 hypercall domctl [no address]
		500 0.8065 0.100000 web01 hypercall event_channel_op kick
	EOF
	expect_rows --by=reason --format=csv domain:0 <<<'1500,100.0000,,"hypercall domctl"'
	expect_rows --by=domain,behind,pcpu event:XEN_WAIT <<-EOF
		10 99.1000 0.991000 web01 db;01 0
		900 0.9000 0.009000 Domain-0 (idle) 1
	EOF
	expect_rows --by=domain pcpu:1 <<<'900 100.000 0.009000 Domain-0'
}

@test "--domains takes Xen's share from the exits, and adds the waiting time" {
	traced_script | make_profile
	report --domains 2>errors | awk 'NR > 2 { print $2, $6, $7, $8, $NF }' >output
	diff -u - output <<-EOF
		name xen% kernel% user% waited-seconds
		web01 40.0000 10.0000 50.0000 0.991
		Domain-0 - 100.000 0 0.009
	EOF
	run ! grep -F 'does not see Xen' errors
	# The exits are of the whole guest, and so say nothing of a part of it.
	[[ $(report --domains process:miner 2>/dev/null | awk '$2 == "web01" { print $6 }') == - ]]
}

@test "what was traced only for a part of the time is not shown for the whole" {
	traced_script | make_profile
	make_profile <<-EOF
		setup unfiltered=1 threads=1
		event TIMER 1000000 ns
		source xen-timer
		domain 2 web01 hvm cpu-ms=10
		image kernel2 kernel
		10 kernel2:kick
		slice 2000 2010
	EOF
	[[ $(report --domains 2>/dev/null | awk '$2 == "web01" { print $6, $NF }') == '- -' ]]
	[[ $(report --domains time:..@1010 2>/dev/null | awk '$2 == "web01" { print $6, $NF }') == '40.0000 0.991' ]]
}

@test "in flames the cause is a frame of Xen's, and a wait is as wide as it was long" {
	traced_script | make_profile
	expect_report --format=folded event:XEN_EXITS <<-EOF
		Domain-0;[no address];hypercall domctl_[x] 1500
		web01;miner;probe;CPUID_[x] 60000
		web01;pvmlinux2-syms;kick_[k];hypercall event_channel_op_[x] 500
	EOF
	expect_report --format=folded event:XEN_WAIT <<-EOF
		Domain-0;[no address];behind (idle)_[x] 9000
		web01;[no address];behind db:01_[x] 991000
	EOF
	run ! grep -F 'no symbol' errors
}

@test "JSON has both events with their labels, and the page has them unasked" {
	traced_script | make_profile
	report --format=json event:XEN_EXITS,XEN_WAIT >profile.json
	python3 - >output <<-EOF
		import json
		profile = json.load(open("profile.json"))["profile"]
		for sample in sorted(profile["samples"], key=lambda sample: sample["count"]):
		    leaf = profile["functions"][sample["stack"][-1]]
		    print(profile["events"][sample["event"]]["measure"], sample["count"], sample["weight"],
		          sample.get("reason") or sample["behind"], sample.get("pcpu"),
		          sample.get("untimed"), profile["images"][leaf["image"]]["mode"])
	EOF
	diff -u - output <<-EOF
		waiting-time 10 991000000 db;01 0 None xen
		occurrences 500 100000000 hypercall event_channel_op None None xen
		waiting-time 900 9000000 (idle) 1 None xen
		occurrences 1500 0 hypercall domctl None True xen
		occurrences 60000 300000000 CPUID None None xen
	EOF
	report --format=html | page_document >page.json
	grep -qF '"name":"XEN_EXITS"' page.json
	grep -qF '"name":"XEN_WAIT"' page.json
}

@test "the trace's losses are always told, and do not hide those of samples" {
	traced_script $'tally trace 1\nsource perf\ndomain 0 Domain-0 pv\ntally overflow 2' | make_profile
	report >/dev/null 2>errors
	grep -F 'the trace has at least 1 losses (trace records dropped)' errors
	grep -F '2 of 1102 samples were lost (buffer overflow)' errors
}

@test "a trace that has lost much gives no share and no waiting time" {
	traced_script 'tally trace 700' | make_profile
	[[ $(report --domains 2>/dev/null | awk '$2 == "web01" { print $6, $NF }') == '- -' ]]
}

@test "a report that cannot see Xen names the option" {
	xen_script | sed '/:schedule\|:vmexit/d' | make_profile
	report >/dev/null 2>errors
	grep -F 'this profile does not see Xen; record with --xen-trace' errors
	expect_refusal 'record in dom0 with --xen-trace' --by=reason
}

@test "operf does not take the command for the value of --xen-trace" {
	[[ ! -e /sys/hypervisor/type ]] || skip 'this machine runs on Xen'
	run -1 operf --session-dir="$SESSION" --system-wide --xen-trace true
	[[ $output == *'--xen-trace needs Xen'* || $output == *'cannot use --xen-trace'* ]]
	run -1 operf --session-dir="$SESSION" --system-wide --xen-trace=exits,wait true
	[[ $output == *'--xen-trace: '*waits* ]]
	require_perf
	run -0 operf --session-dir="$SESSION" --source=perf echo --xen-trace
	grep -qx -- --xen-trace <<<"$output"
}

@test "every exit of a replayed trace is stored" {
	"$TOP_BUILDDIR/tests/bench/trace" write trace 1
	"$TOP_BUILDDIR/tests/bench/trace" replay trace "$SESSION"
	local rows
	rows=$(report -n --by=mode event:all 2>/dev/null | awk '{ sum += $1 } END { print sum }')
	((rows == $(tally taken) && rows == $(tally stored)))
	# 64 CPUs have 50 turns of 20 exits.
	[[ $(report -n --format=csv --by=mode event:XEN_EXITS 2>/dev/null) == 64000,100.0000,*,kernel ]]
}
