#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# An archive that is made with a specification has what that selects, and nothing else.

load common
load report

pack() {
	rm -rf ark
	oparchive --session-dir="$SESSION" -o ark "$@" 2>/dev/null
}

# expect_as_selected 'OPTION...' WORD...: the whole archive gives the report of that selection.
expect_as_selected() {
	local options

	read -ra options <<<"$1"
	diff <(report "${options[@]}" "${@:2}" 2>/dev/null) <(opreport "${options[@]}" archive:ark 2>/dev/null)
}

# expect_no_trace WORD...: of its bytes in the archive's slices, once they are unpacked.
expect_no_trace() {
	python3 - ark/var/lib/oprofile/samples/current/*.seg >payloads.zst <<-'END'
		import struct, sys
		data = open(sys.argv[1], "rb").read()
		while data:
		    size, = struct.unpack_from("<I", data, 8)
		    sys.stdout.buffer.write(data[56:56 + size])
		    data = data[56 + size:]
	END
	zstd -dfq payloads.zst
	grep -qa testhost payloads
	for word; do
		run -1 grep -ac -- "$word" payloads
	done
}

@test "a process, a cgroup or a function is packed alone" {
	{ linux_script | sed '/^slice 1000/i note warning 0 no%20copy%20of%20/gone/bin/secret%20was%20kept'; } | make_profile
	echo 'tool was sampled' >"$SESSION/samples/oprofiled.log"
	for word in process:app 'cgroup:*/app.service' app; do
		pack "$word"
		expect_as_selected -c "$word"
		expect_no_trace tool batch.slice secret
	done
	[[ ! -e ark/var/lib/oprofile/samples/oprofiled.log ]]
	opreport --verbose=stats archive:ark 2>&1 | grep 'domain=all .* taken=160 stored=160 '
	pack function:copy
	expect_as_selected --format=folded function:copy
	expect_no_trace cold sys_read
	opreport --verbose=stats archive:ark 2>&1 | grep 'domain=all .* taken=200 stored=54 .* discarded-filter=146 '
	pack
	cmp "$SESSION"/samples/current/*.seg ark/var/lib/oprofile/samples/current/*.seg
	[[ -e ark/var/lib/oprofile/samples/oprofiled.log ]]
}

@test "a guest is packed with its accounts, and without the names of the others" {
	xen_script | make_profile
	pack domain:web01
	expect_as_selected -l domain:web01
	[[ $(opreport --domains -n archive:ark 2>/dev/null | awk '{ print $2, $3, $5 }') == 'web01 120 3.000' ]]
	expect_no_trace Domain-0 qemu query netback
}

@test "a time is packed to the second, and keeps its seconds, pids and threads" {
	make_profile <<-EOF
		$(linux_images '3 threads=1')
		5 app:early app=app tgid=7 thread=one second=1001
		7 app:middle app=app tgid=7 thread=one second=1004
		9 app:middle app=app tgid=8 thread=two second=1005
		slice 1000 1010
		3 app:later app=app tgid=7 thread=one second=1012
		slice 1010 1020
	EOF
	pack time:@1003..@1008
	expect_as_selected --by=pid,thread,function time:@1003..@1008
	[[ $(opreport -l -n archive:ark time:@1005..@1006) == '9 '*' middle' ]]
	expect_no_trace early later
}
