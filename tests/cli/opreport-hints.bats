#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Inclusive time, the matching of a diff's rows, and the likely causes of an empty report.

load common
load report

# expect_hint HINT WORD...: the error that scripts know, and then just that.
expect_hint() {
	expect_refusal strict "${@:2}"
	diff -u - errors <<-EOF
		error: no sample files found: profile specification too strict ?
		hint: $1
	EOF
}

@test "no match is followed by its likely cause" {
	linux_script | make_profile
	expect_hint "pids were not recorded; earlier releases kept it only with --separate=thread, so record again with this release's operf or opcontrol" tgid:812
	expect_hint 'cpus were not recorded; record with operf --separate-cpu or opcontrol --separate=cpu' cpu:0
	expect_hint "cgroup: matches whole paths; try 'cgroup:*/app.service'" cgroup:app.service
	expect_hint "cgroup: matches whole paths; try 'cgroup:*/tool.service'" cgroup:tool
	expect_hint '"hot" is a function, not an image; a function needs -i hot, or function:hot' -l hot
	expect_hint '"libc.so" is filed under the programs that use it; try lib-image:libc.so' image:libc.so
	expect_hint 'no sample has the image "libc"; did you mean "libc.so"?' libc
	expect_hint 'no sample has the process "tol"; did you mean "tool"?' process:tol
	expect_hint 'no sample has the function "sys_reed"; did you mean "sys_read"?' function:sys_reed
	expect_hint 'each tag has samples, but none has them all; leave one out' process:tool function:hot
	expect_hint 'no sample has the image "\x1b[2J"; opreport --by=image lists what image: can select' $'\e[2J'
}

@test "--total adds each function's share with its callees, and counts recursion once" {
	make_profile <<-EOF
		$(linux_images)
		50 app:main;app:walk;app:walk;lib:copy app=app
		30 app:main;app:walk app=app
		20 app:main;lib:copy app=app
		slice 1000 1010
	EOF
	expect_report --by=function --total --format=csv <<-EOF
		samples,percent,total-samples,total-percent,function
		0,0.0000,100,100.0000,main
		30,30.0000,80,80.0000,walk
		70,70.0000,70,70.0000,copy
	EOF
	expect_rows --by=function --total -t 75 -e main <<<'30 30.0000 80 80.0000 walk'
	expect_rows --by=image --total <<-EOF
		30 30.0000 100 100.000 app
		70 70.0000 70 70.0000 libc.so
	EOF
	expect_rows --by=function --total -i walk '{' function:copy '}' '{' '}' <<<'30 30.0000 80 80.0000 0 0.0000 50 71.4286 +30 walk'
	expect_refusal 'add --by=function' --by=process --total
}

# side FOLDER PID LINE CLONE
side() {
	cat <<-EOF
		$(linux_images)
		image prog file path=/gone/$1/prog
		image one file path=/gone/one/tool
		image jit anon tgid=$2 start=$2 end=0x9000
		27 prog:work.isra.$4 app=prog
		30 jit:JS:*parse%20/gone/$1/app.js:$3:5 app=prog
		10 jit:JS:~%20/gone/$1/app.js:$3:1 app=prog
		8 jit:py::load:/gone/$1/app.py app=prog
		6 jit:JS:*read%20/gone/$1/qs/index.js:$3:1 app=prog
		4 jit:JS:*read%20/gone/$1/cookie/index.js:$3:1 app=prog
		3 prog:work.part.0 app=prog
		7 one:work2 app=one
		5 tool:work2 app=tool
		slice 1000 1010
	EOF
}

@test "a diff gives plainer names only to what differs between its sides" {
	side a 100 1 0 | make_profile old
	side b 200 7 3 | make_profile
	expect_rows --by=image,function -f '{' session:old '}' '{' '}' <<-EOF
		10 10.0000 0 0.0000 +10 anon JS:~ /gone/b/app.js:7:1
		0 0.0000 10 10.0000 -10 anon JS:~ /gone/a/app.js:1:1
		30 30.0000 30 30.0000 0 anon JS:parse app.js
		27 27.0000 27 27.0000 0 prog work
		8 8.0000 8 8.0000 0 anon py::load:app.py
		7 7.0000 7 7.0000 0 /gone/one/tool work2
		6 6.0000 6 6.0000 0 anon JS:read qs/index.js
		5 5.0000 5 5.0000 0 /gone/bin/tool work2
		4 4.0000 4 4.0000 0 anon JS:read cookie/index.js
		3 3.0000 3 3.0000 0 prog work.part.0
	EOF
}

@test "the timer's blind spot is said only where it shows" {
	for piled in 2 40; do
		make_profile "p$piled" <<-EOF
			$(linux_images)
			100 app:work app=app
			$piled kernel:_raw_spin_unlock_irqrestore app=app
			note blind-spot 0 perf's%20timer%20cannot%20see%20code%20that%20runs%20with%20interrupts%20off:%20its%20time%20goes%20to%20where%20they%20come%20back%20on
			slice 1000 1010
		EOF
	done
	[[ -z $(report session:p2 2>&1 >/dev/null) ]]
	report session:p40 2>&1 >/dev/null | grep '^blind spots: .*interrupts off'
}
