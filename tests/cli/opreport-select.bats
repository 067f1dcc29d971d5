#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Profile specifications and diffs.

load common
load report

# total SPECIFICATION...: how many samples it selects.
total() {
	report -n -m lib "$@" | awk '{ sum += $1 } END { print sum }'
}

# Some of the functions of linux_script and one other, at half the rate.
older_script() {
	linux_images
	cat <<-EOF
		event CYCLES 200000 cycles
		50 app:hot app=app
		22 lib:copy app=app
		8 kernel:sys_read app=app
		20 app:gone app=app
		slice 500 510
	EOF
}

@test "images are selected by application, by library, by either, or left out" {
	linux_script | make_profile
	[ "$(total image:/gone/bin/app)" = 160 ]
	[ "$(total 'image:/gone/bin/*')" = 200 ]
	[ "$(total lib-image:libc.so)" = 54 ]
	[ "$(total image:tool lib-image:libc.so,vmlinux)" = 10 ]
	[ "$(total tool libc.so)" = 84 ]
	[ "$(total 'image-exclude:tool, vmlinux')" = 140 ]
}

@test "a relative name is a path from here, through links and below --root" {
	mkdir -p root/gone/bin
	touch root/gone/bin/tool
	ln -s root/gone/bin/tool link
	linux_script | make_profile
	[ "$(total -R root ./link)" = 40 ]
	[ "$(cd / && total gone/bin/app)" = 160 ]
}

@test "cgroup: takes globs" {
	linux_script | make_profile
	[ "$(total 'cgroup:/web.slice/*')" = 160 ]
	[ "$(total 'cgroup:*/tool.service')" = 40 ]
	[ "$(total cgroup:batch.slice/tool.service)" = 40 ]
}

@test "time: selects whole slices by their midpoint, in local time unless a zone is given" {
	linux_script | make_profile
	[ "$(total time:..@1010)" = 160 ]
	[ "$(total time:@1006..)" = 40 ]
	[ "$(total time:@1000..@1016,@1004..@1020)" = 200 ]
	[ "$(TZ=EET-2 total time:1970-01-01T02:16:50..)" = 40 ]
	[ "$(TZ=EET-2 total time:1970-01-01T00:16:50Z..)" = 40 ]
	expect_refusal 'too strict' time:-5m..
}

@test "relative times answer what changed" {
	now=$(date +%s)
	make_profile <<-EOF
		$(linux_images)
		1 app:hot app=app
		3 app:cold app=app
		slice $((now - 5400)) $((now - 5390))
		3 app:hot app=app
		1 app:cold app=app
		slice $((now - 60)) $((now - 50))
	EOF
	expect_rows -l '{' time:-2h..-1h '}' '{' time:-1h.. '}' <<-EOF
		3 75.0000 +200.0000 hot
		1 25.0000 -66.6667 cold
	EOF
}

@test "several saved profiles add up, each once" {
	linux_script | make_profile monday
	linux_script | make_profile tuesday
	linux_script | make_profile
	[ "$(total session:monday,tuesday)" = 400 ]
	[ "$(total session:monday "session:$SESSION/samples/monday")" = 200 ]
	[ "$(total 'session:*day')" = 400 ]
	[ "$(total session:all session-exclude:monday)" = 400 ]
	expect_rows -l -t 30 session:all <<<'240 40.0000 app hot'
}

@test "the default session directory is ./oprofile_data, and is named on stderr" {
	SESSION=$PWD/oprofile_data
	linux_script | make_profile
	run -0 --separate-stderr opreport -n -x tool
	[ "$output" = '       30 100.000 tool' ]
	# shellcheck disable=SC2154 # set by run
	[ "$stderr" = "Using $PWD/oprofile_data/samples/ for samples directory." ]
}

@test "no match and no data are different errors" {
	expect_refusal 'opreport error: No sample found: '
	linux_script | make_profile
	for word in image:/nonexistent cpu:0 tgid:all domain:7 cgroup:/none count:1; do
		expect_refusal strict "$word"
		diff -u - <(grep -v '^hint: ' errors) <<<'error: no sample files found: profile specification too strict ?'
	done
}

@test "no match tells the times and the events that there are, and which side of a diff is empty" {
	linux_script | make_profile
	covers='the profile covers 1970-01-01T00:16:40..1970-01-01T00:17:00'
	TZ=UTC expect_refusal "$covers" time:-5m..
	TZ=UTC expect_refusal "$covers" '{' time:..@5 '}' '{}'
	grep 'the first side of the diff selects nothing' errors
	expect_refusal 'the second side of the diff selects nothing' '{}' '{' image:/none '}'
	expect_refusal "none of the profile's events: CYCLES" event:PAGE_FAULTS
	[[ $(grep -v '^hint: ' errors | tail -1) == 'error: no sample files found: profile specification too strict ?' ]]
}

@test "a profile that its filter left empty says so" {
	{ linux_images && printf '%s\n' 'tally filter 7' 'slice 1 2'; } | make_profile
	expect_refusal "holds none, as --image or an event's kernel and user fields left out 7;"
}

@test "included symbols that all lack samples are a warning" {
	linux_script | make_profile
	report -l -i nosuch 2>errors
	grep 'warning: --include-symbols names no symbol that has samples; ' errors
	report -l -i hot,nosuch 2>errors
	[[ ! -s errors ]]
}

@test "a diff of symbols compares shares, at whatever rates" {
	older_script | make_profile old
	linux_script | make_profile
	expect_report -l app '{' session:old '}' '{}' <<-EOF
		CPU: Test CPU, speed 2000 MHz (estimated)
		Counted CYCLES events (a test event) with a unit mask of 0x00 (No unit mask) count 100000
		samples  %        diff %    image name               symbol name
		80       50.0000        0   app                      hot
		44       27.5000  +25.0000  libc.so                  copy
		20       ---      ---       app                      gone
		20       12.5000  +56.2500  vmlinux                  sys_read
		16       10.0000  +++       app                      cold
	EOF
	expect_rows -l -t 30 app '{' session:old '}' '{}' <<-EOF
		20 --- --- app gone
		20 12.5000 +56.2500 vmlinux sys_read
		16 10.0000 +++ app cold
	EOF
}

@test "the image summary has a diff too" {
	older_script | make_profile old
	linux_script | make_profile
	expect_report -m lib '{' session:current '}' '{' session:old '}' <<-EOF
		CPU: Test CPU, speed 2000 MHz (estimated)
		Counted CYCLES events (a test event) with a unit mask of 0x00 (No unit mask) count 200000
		              CYCLES:200000|
		  samples|      %|   diff %|
		----------------------------
		       70 70.0000  +45.8333 app
		       30     ---       --- tool
		       22 22.0000  -18.5185 libc.so
		        8  8.0000  -20.0000 vmlinux
	EOF
}

@test "different events are never added up or compared" {
	xen_script | make_profile timer
	linux_script | make_profile
	expect_refusal 'no event, CPU or thread in common' '{' session:timer '}' '{}'
	expect_rows -m lib session:all lib-image:vmlinux <<<'20 100.000 31 100.000 vmlinux'
}

@test "a diff does not add up one event's rates" {
	older_script | make_profile old
	linux_script | make_profile
	expect_rows -x app '{' session:all '}' '{}' <<<'96 100.000 0 app'
	grep -F 'the diff leaves out the events' errors
}
