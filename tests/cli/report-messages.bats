#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# A report's warnings and hints are about what it was asked for.

load common
load report

# Programs whose files are gone, and of which the recorder could keep no copy.
gone_programs() {
	linux_images
	echo '5 app:hot;lib@16 app=app' && echo '5 app:hot app=app'
	for name in tool{1..20} app2 'it%20was%20kept'; do
		echo "image $name file path=/gone/bin/$name"
		echo "1 $name@16 app=$name"
	done
	for path in bin/{tool{1..20},app,app2,it%20was%20kept} lib/libc.so; do
		echo "note warning 0 no%20copy%20of%20/gone/$path%20was%20kept:%20no%20room"
	done
	echo 'note warning 0 for%20everyone'
	echo 'slice 1000 1010'
}

@test "only the selected programs and their libraries are warned of" {
	gone_programs | make_profile
	report 2>errors
	(($(grep -c 'no copy of' errors) == 24))

	report process:app 2>errors
	diff -u - errors <<-EOF
		warning: no copy of /gone/bin/app was kept: no room
		warning: no copy of /gone/lib/libc.so was kept: no room
		warning: for everyone
	EOF
	report '/gone/bin/it was kept' 2>errors
	diff -u - errors <<-EOF
		warning: no copy of /gone/bin/it was kept was kept: no room
		warning: for everyone
	EOF
	for format in json html; do
		report --format=$format tool7 >output 2>errors
		[[ $format == json ]] || page_document <output >>errors
		[[ $(cat output errors | grep -oE '/gone/[a-z]+/[a-z0-9]+' | sort -u) == /gone/bin/tool7 ]]
	done
}

@test "function: sums up the files that it could not search" {
	gone_programs | make_profile
	expect_rows -l function:hot <<<'5 100.000 hot'
	diff -u - errors <<-EOF
		warning: function: may miss samples, as there was trouble with the names of 23 files; opreport -l without that tag says more
		warning: no copy of /gone/bin/app was kept: no room
		warning: for everyone
	EOF
}

@test "an empty profile suggests opcontrol only beside a daemon" {
	require_root
	require_system_wide
	{ linux_images && echo 'slice 1000 1010'; } | make_profile
	expect_refusal 'holds none; record a longer or busier run, or give the event a lower count'
	run -1 grep opcontrol errors
	opcontrol --start-daemon
	expect_refusal 'holds none; if the daemon is running, try opcontrol --dump'
}
