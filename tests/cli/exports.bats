#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# opreport --format=folded, json and pprof.

load common
load exports

# A newline, an escape, a quote, a backslash, a stray byte, and UTF-8 of two and of four bytes.
ODD_NAME='b%0a%1b%22%5c%ff%c3%a9%f0%9f%94%a5'

two_events() {
	make_profile '30 a:slow' '10 a:greedy' 'event PAGE_FAULTS 1 events' '7 a:greedy'
}

# An old profile, and the current one.
two_profiles() {
	make_profile '5 a:both' '3 a:gone'
	mv "$SESSION/samples/current" "$SESSION/samples/old"
	make_profile '9 a:both' '2 a:new'
}

json() {
	require_command jq
	report --format=json "${@:2}" >report.json
	jq --compact-output --raw-output "$1" report.json
}

require_pprof() {
	require_command go
	go tool -n pprof >/dev/null || skip "this Go has no pprof"
}

pprof() {
	go tool pprof "$@" report.pb.gz
}

# "COUNT NAME" for each function with samples of its own, and then the total.
pprof_top() {
	pprof -top -nodefraction=0 -nodecount=100000 "$@" | awk '
		/^Showing nodes/ { total = $(NF - 1) }
		body && $1 { count = $1; for (i = 0; i < 5; i++) sub(/^ *[^ ]+ +/, ""); print count, $0 | "sort" }
		/flat%/ { body = 1 }
		END { close("sort"); print total }'
}

# The same from opreport. pprof goes by names alone, and unnamed code is named after its image.
report_top() {
	report -l -n --merge=all | awk '
		{
			count = $1; image = $3
			for (i = 0; i < 3; i++) sub(/^[^ ]+ +/, "")
			if ($0 == "(no symbols)") $0 = image ~ /^\[/ ? image : "[" image "]"
			sums[$0] += count; total += count
		}
		END { for (name in sums) print sums[name], name | "sort"; close("sort"); print total }'
}

@test "folded stacks begin with domain and application, and mark what is not exact" {
	make_machine
	report --format=folded >folded
	diff -u - folded <<-'EOF'
		dom0;server;[truncated];serve;write 30
		dom0;server;main;</script><script>window.ran=1</script> 10
		dom0;server;main;[libz.so.1] 20
		dom0;server;main;serve;parse 300
		dom0;server;main;serve;parse;parse 100
		dom0;server;main;serve;write;ksys_write_[k] 80
		dom0;server;main;serve;write;ksys_write_[k];do_event_channel_op_[x] 40
		web01;papps1-syms;[papps1-syms] 140
		web01;pvmlinux1-syms;[estimated];tcp_rcv_[k] 70
		web01;pvmlinux1-syms;do_softirq_[k];tcp_rcv_[k] 150
		web01;pxen1-syms;vmx_vmexit_handler_[x] 60
	EOF
}

@test "a KVM guest's kernel and user time stay apart, under the program that runs it" {
	make_profile 'image k unplaced path=[kvm-guest-kernel]' 'image u unplaced path=[kvm-guest-user]' \
		'30 k:[kvm-guest-kernel] app=a' '60 u:[kvm-guest-user] app=a' '10 a:emulate'
	report --format=folded >folded
	printf 'dom0;a;%s\n' '[kvm-guest-kernel]_[k] 30' '[kvm-guest-user] 60' 'emulate 10' | diff -u - folded
	[ "$(json '[.profile.images[] | select(.name != "a") | .mode]')" = '["kernel","user"]' ]
}

@test "no name breaks a folded line" {
	make_profile "4 a:$ODD_NAME comm=x;y"
	[ "$(report --format=folded)" = 'dom0;x:y;b\x0a\x1b"\\xffé🔥 4' ]
}

@test "no end of a name passes for a count, an annotation or a divider" {
	local name folded

	while IFS='|' read -r name folded; do
		rm -rf "$SESSION"
		make_profile "4 a:$name comm=$name"
		diff -u <(printf 'dom0;%b;%b 4\n' "$folded" "$folded") <(report --format=folded)
	done <<-'EOF'
		phase%202|phase 2_
		phase%202_|phase 2__
		v%201.5|v 1.5_
		v%201.|v 1._
		a%201%202|a 1 2_
		a%201%20|a 1 _
		wide%e3%80%807|wide\xe3\x80\x807_
		eastern%20%d9%a3|eastern \xd9\xa3_
		tab%097|tab\\x097
		user_[k]|user_[k]_
		user_[j]|user_[j]_
		--|--_
		sha256|sha256
		42|42
		_|_
		f(int,%20int)|f(int, int)
		line%20x86|line x86
	EOF
	rm -rf "$SESSION"
	make_profile 'image k kernel' '4 k:irq%209 app=a'
	[ "$(report --format=folded)" = 'dom0;a;irq 9_[k] 4' ]
}

@test "folded stacks hold one event" {
	two_events
	run -1 report --format=folded
	[[ $output == *"TIMER"*"event:NAME"* ]]
	[ "$(report --format=folded event:PAGE_FAULTS)" = "dom0;a;greedy 7" ]
}

@test "a folded diff has the old count and the new" {
	two_profiles
	report --format=folded '{' session:old '}' '{}' >folded
	printf 'dom0;a;%s\n' 'both 5 9' 'gone 3 0' 'new 0 2' | diff -u - folded
}

@test "folded stacks of a real program are merged, whole, and show inlined functions" {
	record_layers
	report --format=folded >folded
	[ "$(awk '{ sum += $NF } END { print sum }' folded)" = "$(report_top | tail -n 1)" ]
	[ -z "$(sed 's/ [0-9]*$//' folded | uniq -d)" ]
	grep -q ';layers;.*main;outer;inner [0-9]*$' folded
	report --format=folded --inline | grep -q 'main;outer;inner;spin_\[i\] [0-9]*$'
}

@test "JSON has its version, the samples, the timeline and the accounting" {
	make_machine
	json '.format, .version, (.profile | . as $p |
		([.samples[].count] | add),
		(.samples[] | select(.truncated or .estimated) |
			[$p.domains[.domain].name, .application, .mode, .weight, $p.functions[.stack[]].name]),
		[.timeline[] | [.start_ms - $p.start_ms, .end_ms - .start_ms, .domain, .count]],
		[.accounting[] | select(.domain == 0) | [.outcome, .reason, .count]])' >answers
	diff -u - answers <<-'EOF'
		domprof
		1
		1000
		["dom0","server","user",30000000,"serve","write"]
		["web01","pvmlinux1-syms","kernel",70000000,"tcp_rcv"]
		[[0,10000,0,550],[10000,10000,0,20],[10000,10000,1,280],[20000,10000,0,10],[20000,10000,1,140]]
		[["taken",null,605],["stored",null,580],["lost","overflow",25]]
	EOF
}

@test "JSON is printable ASCII for any name, and gives the name back" {
	make_profile "4 a:$ODD_NAME comm=x;y"
	json '.profile.functions[0].name' >name
	printf 'b\n\033"\\\\xffé🔥\n' | cmp - name
	run -1 env LC_ALL=C grep '[^ -~]' report.json
}

@test "JSON holds both sides of a diff" {
	two_profiles
	json '[.baseline, .profile | [.samples[].count] | add]' '{' session:old '}' '{}' >sums
	[ "$(cat sums)" = '[8,11]' ]
}

@test "a long timeline is joined into at most 1,000 intervals, with every sample" {
	local lines=() start

	for start in {11..10011..10}; do lines+=('2 a:f' "slice $((start - 10)) $start"); done
	make_profile "${lines[@]}"
	json '.profile.timeline | [length, (map(.count) | add), .[-1].end_ms - .[0].start_ms]' >sums
	[ "$(cat sums)" = '[501,2002,10010000]' ]
}

@test "the manual describes every member of the JSON document" {
	make_machine
	json '[paths | last | strings] | unique[]' >members
	(($(wc -l <members) > 40))
	while read -r member; do
		grep -qF "\`$member\`" "$TOP_SRCDIR/doc/exports.md" || { echo "$member" && false; }
	done <members
}

@test "pprof reads a profile of several domains, with the totals of opreport" {
	require_pprof
	make_machine
	report --format=pprof -o report.pb.gz
	diff -u <(report_top) <(pprof_top)
	[ "$(pprof_top | tail -n 1)" = 1000 ]
	[ "$(pprof_top -sample_index=cpu -unit=ms | tail -n 1)" = 1000ms ]
	pprof -tags | awk '/Total/ { key = $1 } /%/ { print key, $NF, $1 + 0 }' | sort >tags
	diff -u - tags <<-'EOF'
		application: papps1-syms 140
		application: pvmlinux1-syms 220
		application: pxen1-syms 60
		application: server 580
		domain: dom0 580
		domain: web01 420
		host: testhost 1000
		mode: kernel 300
		mode: user 600
		mode: xen 100
	EOF
	pprof -top -cum | grep -E ' 30 +3.00% +\[truncated\]'
	pprof -top -cum | grep -E ' 70 +7.00% +\[estimated\]'
	pprof -comments | grep '1025 taken, 1000 stored, 25 lost'
}

@test "pprof reads a real recording: totals, build-ids and inlined functions" {
	require_pprof
	require_command readelf
	record_layers
	report --format=pprof -o report.pb.gz
	diff -u <(report_top) <(pprof_top)
	pprof_top | grep ' inner$'
	pprof -raw | grep -F "$PWD/layers $(readelf -n layers | sed -n 's/.*Build ID: //p')"

	report --format=pprof --inline --debug-info -o report.pb.gz
	pprof_top | grep ' spin (inline)$'
	diff -u <(report_top) <(pprof_top -noinlines)
	pprof -top -lines | grep 'spin .*layers.c:10'
}

@test "pprof's main file is the busiest program, wherever its samples fell" {
	require_pprof
	make_profile 'image k kernel' 'image lib file path=/libc.so.6' 'image b file path=/b' \
		'50 k:idle comm=kworker' '10 a:f app=a' '20 lib:copy app=b' '5 k:read app=b'
	report --format=pprof -o report.pb.gz
	[ "$(pprof -top | head -n 1)" = 'File: b' ]
	diff -u <(report_top) <(pprof_top)
	[ "$(pprof_top -show='^/a$' | head -n 1)" = '10 f' ]
}

@test "pprof keeps events apart" {
	require_pprof
	two_events
	report --format=pprof -o report.pb.gz
	[ "$(pprof_top -sample_index=TIMER_samples | xargs)" = "10 greedy 30 slow 40" ]
	[ "$(pprof_top -sample_index=PAGE_FAULTS_samples | xargs)" = "7 greedy 7" ]
}

@test "pprof is refused for a diff" {
	two_profiles
	run -1 report --format=pprof -o report.pb.gz '{' session:old '}' '{}'
	[[ $output == *-diff_base* ]]
}
