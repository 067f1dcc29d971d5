#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# The layouts of opreport's text reports, and its options.

load common
load report

@test "the image summary files libraries and the kernel under each application" {
	linux_script | make_profile
	expect_report <<-EOF
		CPU: Test CPU, speed 2000 MHz (estimated)
		Counted CYCLES events (a test event) with a unit mask of 0x00 (No unit mask) count 100000
		    CYCLES:100000|
		  samples|      %|
		------------------
		      160 80.0000 app
		→    CYCLES:100000|
		→  samples|      %|
		→------------------
		→       96 60.0000 app
		→       44 27.5000 libc.so
		→       20 12.5000 vmlinux
		       40 20.0000 tool
		→    CYCLES:100000|
		→  samples|      %|
		→------------------
		→       30 75.0000 tool
		→       10 25.0000 libc.so
	EOF
	# None of the binaries exists, and none was looked for.
	[ ! -s errors ]
}

@test "the image summary takes -f, -r, -%, -t and -x" {
	linux_script | make_profile
	expect_rows -f -r -% <<-EOF
		40 20.0000 /gone/bin/tool
		→ 10 5.0000 /gone/lib/libc.so
		→ 30 15.0000 /gone/bin/tool
		160 80.0000 /gone/bin/app
		→ 20 10.0000 vmlinux
		→ 44 22.0000 /gone/lib/libc.so
		→ 96 48.0000 /gone/bin/app
	EOF
	expect_rows -x -t 25 <<<'96 76.1905 app'
}

@test "among equal counts an application's own image comes first, and the rest by path" {
	{ linux_images && printf '1 %s app=tool\n' kernel lib app tool && echo 'slice 1 2'; } | make_profile
	expect_rows <<-EOF
		4 100.000 tool
		→ 1 25.0000 tool
		→ 1 25.0000 app
		→ 1 25.0000 libc.so
		→ 1 25.0000 vmlinux
	EOF
}

@test "grouping follows the recording, unless --separate or --merge=lib says otherwise" {
	linux_script 0 | make_profile
	expect_rows <<-EOF
		96 48.0000 app
		54 27.0000 libc.so
		30 15.0000 tool
		20 10.0000 vmlinux
	EOF
	mv output unseparated
	expect_rows --separate=lib <<-EOF
		140 70.0000 app
		→ 96 68.5714 app
		→ 44 31.4286 libc.so
		40 20.0000 tool
		→ 30 75.0000 tool
		→ 10 25.0000 libc.so
		20 10.0000 vmlinux
	EOF
	rm -r "$SESSION"
	linux_script 3 | make_profile
	report -n -m lib | diff -u unseparated -
}

@test "special images have their labels" {
	make_profile <<-EOF
		event CYCLES 100000 cycles
		domain 0 Domain-0 pv
		image app file path=/gone/app
		image anon anon path=anon tgid=7 start=0x1000 end=0x3000
		image vdso vdso path=[vdso]
		image own-vdso vdso path=[vdso] tgid=7 start=0x8000 end=0x9000
		image hidden kernel flags=1
		image named kernel path=/gone/vmlinux-6.1
		image xen xen
		image module module path=ext4
		image nowhere unplaced path=[unknown]
		20 anon app=app
		19 vdso app=app
		18 own-vdso app=app
		17 hidden
		11 named
		7 xen
		5 module
		3 nowhere
		slice 1000 1010
	EOF
	expect_rows <<-EOF
		20 20.0000 app
		→ 20 100.000 anon (tgid:7 range:0x1000-0x3000)
		19 19.0000 [vdso]
		18 18.0000 [vdso] (tgid:7 range:0x8000-0x9000)
		17 17.0000 no-vmlinux
		11 11.0000 vmlinux-6.1
		7 7.0000 xen-syms
		5 5.0000 ext4
		3 3.0000 [unknown]
	EOF
}

@test "the symbol table has the name columns that its rows need" {
	linux_script | make_profile
	expect_report -l <<-EOF
		CPU: Test CPU, speed 2000 MHz (estimated)
		Counted CYCLES events (a test event) with a unit mask of 0x00 (No unit mask) count 100000
		samples  %        image name               app name                 symbol name
		80       40.0000  app                      app                      hot
		44       22.0000  libc.so                  app                      copy
		30       15.0000  tool                     tool                     work
		20       10.0000  vmlinux                  app                      sys_read
		16        8.0000  app                      app                      cold
		10        5.0000  libc.so                  tool                     copy
	EOF
	[ "$(report -l -m lib | sed -n 3p)" = 'samples  %        app name                 symbol name' ]
	[ "$(report -l tool | sed -n 3p)" = 'samples  %        image name               symbol name' ]
	[ "$(report -l -x tool | sed -n 3p)" = 'samples  %        symbol name' ]
}

@test "-d, -a and -g add rows and columns" {
	linux_script | make_profile
	expect_report -d -a -g -x app <<-EOF
		CPU: Test CPU, speed 2000 MHz (estimated)
		Counted CYCLES events (a test event) with a unit mask of 0x00 (No unit mask) count 100000
		vma      samples  cum. samples  %        cum. %     linenr info                 symbol name
		00000200 80       80            83.3333  83.3333    (no location information)   hot
		  00000204 60       60            75.0000  75.0000    (no location information)
		  00000208 20       80            25.0000  100.000    (no location information)
		00000300 16       96            16.6667  100.000    (no location information)   cold
		  00000300 16       16            100.000  100.000    (no location information)
	EOF
	expect_rows -d -% -t 40 <<-EOF
		00000200 80 40.0000 app hot
		00000204 60 30.0000
		00000208 20 10.0000
	EOF
}

@test "-i and -e change the percentages, and -t does not" {
	linux_script 0 | make_profile
	expect_rows -l -i 'hot, cold' <<-EOF
		80 83.3333 app hot
		16 16.6667 app cold
	EOF
	expect_rows -l -e hot,sys_read -t 30 <<-EOF
		54 54.0000 libc.so copy
		30 30.0000 tool work
	EOF
}

@test "-s and -r order the symbols" {
	linux_script | make_profile
	order() { report -l -n "$@" | awk '{ printf "%s:%s ", $NF, $1 }'; }
	[ "$(order -s symbol)" = 'cold:16 copy:44 copy:10 hot:80 sys_read:20 work:30 ' ]
	[ "$(order -s app-name,vma)" = 'hot:80 cold:16 copy:44 sys_read:20 copy:10 work:30 ' ]
	[ "$(order -s image -r)" = 'sys_read:20 work:30 copy:10 copy:44 cold:16 hot:80 ' ]
}

@test "the call graph lists callers and callees" {
	linux_script | make_profile
	expect_report -c app -e cold,read,sys_read <<-EOF
		CPU: Test CPU, speed 2000 MHz (estimated)
		Counted CYCLES events (a test event) with a unit mask of 0x00 (No unit mask) count 100000
		samples  %        image name               symbol name
		-------------------------------------------------------------------------------
		  124      100.000  app                      main
		80       64.5161  app                      hot
		  80       64.5161  app                      hot [self]
		  44       35.4839  libc.so                  copy
		-------------------------------------------------------------------------------
		  44       100.000  app                      hot
		44       35.4839  libc.so                  copy
		  44       100.000  libc.so                  copy [self]
		-------------------------------------------------------------------------------
		0              0  app                      main
		  124      77.5000  app                      hot
		  20       12.5000  libc.so                  read
		  16       10.0000  app                      cold
		  0              0  app                      main [self]
		-------------------------------------------------------------------------------
	EOF
}

@test "a recursive call counts once for each sample" {
	{ linux_images && printf '%s\n' '10 app:main;app:fib;app:fib;app:fib app=app' \
		'30 app:main;app:fib app=app' 'slice 1 2'; } | make_profile
	expect_rows -c -% -t 1 <<-EOF
		-------------------------------------------------------------------------------
		10 25.0000 fib
		40 100.000 main
		40 100.000 fib
		40 100.000 fib [self]
		10 25.0000 fib
		-------------------------------------------------------------------------------
	EOF
}

@test "a call graph of a profile without stacks says so" {
	xen_script | make_profile
	report -c 2>&1 >/dev/null | grep -F 'no call stacks; record with operf -g'
}

@test "each event has a column, in the order of the recording" {
	make_profile <<-EOF
		$(linux_images)
		30 app:hot app=app
		10 app:cold app=app
		event UNUSED 1 events
		event BRANCHES_MISPREDICTED 500 events mask=0x41
		5 app:cold app=app
		slice 1 2
	EOF
	expect_report <<-EOF
		CPU: Test CPU, speed 2000 MHz (estimated)
		Counted CYCLES events (a test event) with a unit mask of 0x00 (No unit mask) count 100000
		Counted BRANCHES_MISPREDICTED events (a test event) with a unit mask of 0x41 (multiple flags) count 500
		    CYCLES:100000|BRANCHES_MISPR...|
		  samples|      %|  samples|      %|
		------------------------------------
		       40 100.000         5 100.000 app
	EOF
	expect_rows -l <<-EOF
		30 75.0000 0 0 hot
		10 25.0000 5 100.000 cold
	EOF
}

@test "--merge=unitmask adds up an event's masks, and no other events" {
	make_profile <<-EOF
		$(linux_images)
		7 app:hot app=app
		event MISSES 500 events mask=1
		3 app:hot app=app
		event MISSES 500 events mask=2
		2 app:hot app=app
		slice 1 2
	EOF
	expect_rows <<<'7 100.000 3 100.000 2 100.000 app'
	expect_rows -m unitmask <<<'7 100.000 5 100.000 app'
	expect_rows event:misses unit-mask:0x2 count:500 <<<'2 100.000 app'
}

@test "CPUs and threads are columns, one kind at a time" {
	make_profile <<-EOF
		$(linux_images 15)
		6 app:hot app=app tgid=10 cpu=0
		3 app:hot app=app tgid=10 tid=11 cpu=2
		1 app:cold app=app tgid=20 cpu=2
		slice 1 2
	EOF
	expect_report -m tgid <<-EOF
		CPU: Test CPU, speed 2000 MHz (estimated)
		Counted CYCLES events (a test event) with a unit mask of 0x00 (No unit mask) count 100000
		Samples on CPU 0
		Samples on CPU 2
		            cpu:0|            cpu:2|
		  samples|      %|  samples|      %|
		------------------------------------
		        6 100.000         4 100.000 app
	EOF
	expect_report -l -m cpu,tid <<-EOF
		CPU: Test CPU, speed 2000 MHz (estimated)
		Counted CYCLES events (a test event) with a unit mask of 0x00 (No unit mask) count 100000
		Processes with a thread group ID of 10
		Processes with a thread group ID of 20
		samples  %        samples  %        symbol name
		9        100.000  0              0  hot
		0              0  1        100.000  cold
	EOF
	expect_rows -m cpu tgid:10 <<<'6 100.000 3 100.000 app'
	expect_rows -m all <<<'10 100.000 app'
	expect_rows cpu:2 tid:11 <<<'3 100.000 app'
	expect_refusal Already tid:10,20
	diff -u - errors <<-EOF
		opreport error: Already displaying results for parameter tid with values:
		tid:10,tid:20,
		which conflicts with parameter cpu.
		Suggestion: specify tid: or --merge tid
	EOF
}

@test "source lines and inlined functions come from the binary" {
	cat >prog.c <<-EOF
		volatile int sink;
		static inline __attribute__((always_inline)) void inner(void)
		{
		__asm__ volatile("mark: nop");
		}
		int main(void)
		{
		sink = 1; inner(); return sink;
		}
	EOF
	gcc -O1 -g -pie -fPIE -Wl,--discard-none -o prog prog.c
	mark=0x$(nm prog | awk '$3 == "mark" { print $1 }')
	objcopy --strip-symbol=mark prog
	{ linux_images && printf '%s\n' "image prog file path=$PWD/prog" "5 prog@$mark app=prog" \
		'slice 1 2'; } | make_profile

	expect_rows -l -g <<<'5 100.000 prog.c:7 main'
	expect_rows -l --inline <<<'5 100.000 inner [inlined]'
	expect_rows -l -w --inline <<<'- 5 100.000 inner [inlined]'
	[ "$(report -n -d -g -f | awk 'END { print $1, $NF }')" = "${mark:10} $PWD/prog.c:4" ]
	report -n -c --inline -i main | grep -Fx '  5        100.000  inner [inlined]'
	# The marked instruction is a nop.
	report --xml -d | grep -E '^([0-9A-F]{2})+90([0-9A-F]{2})+</bytes>$'
}

@test "options that contradict each other or would be ignored are refused" {
	linux_script | make_profile
	expect_refusal '--debug-info is about symbols; add --symbols' -g
	expect_refusal '--include-symbols is about symbols' -i main
	expect_refusal '--global-percent is about nested rows' -l -%
	expect_refusal '--details does not go with --callgraph' -c -d
	expect_refusal '--exclude-dependent does not go with --merge=lib' -x -m lib
	expect_refusal '--accumulated does not go with --xml' -X -a
	expect_refusal '--threshold does not go with --format=json' --format=json -t 1
	expect_refusal '--symbols does not go with --domains' --domains -l
	expect_refusal '--callgraph does not go with a diff' -c '{' app '}' '{}'
	expect_refusal '--xml does not go with a diff' -X '{' app '}' '{}'
	expect_refusal 'from 0 to 100, not "101"' -t 101
}

@test "a mistyped word gets the nearest valid one" {
	linux_script | make_profile
	expect_refusal 'did you mean --callgraph?' --calgraph
	expect_refusal 'did you mean "symbol"?' -l -s symbl
	expect_refusal 'did you mean "folded"?' --format=fold
	expect_refusal 'did you mean "tgid"?' -m cpu,tgdi
	expect_refusal 'did you mean "image"?' imag:app
	expect_refusal 'did you mean session:current?' session:curent
	expect_refusal 'did you mean event:CYCLES?' event:CYLCES
}

@test "-o replaces a file only when there is a report" {
	linux_script | make_profile
	seq 1000 >file
	run -1 report -o file --format=pprof '{' app '}' '{}'
	seq 1000 | cmp - file
	run -1 report -o new --format=pprof '{' app '}' '{}'
	[ ! -e new ]
	report -o file
	report | cmp - file
	expect_refusal 'cannot write /dev/full: No space left' -o /dev/full
}

@test "a closed pipe ends opreport quietly, even where SIGPIPE is ignored" {
	{ linux_images && seq -f '1 app:function%g app=app' 20000 && echo 'slice 1 2'; } | make_profile
	report -l 2>expected >/dev/null
	report -l 2>errors | head -1
	diff -u expected errors
	(trap '' PIPE && report -l 2>errors) | head -1
	diff -u expected errors
}

@test "control characters in names reach no terminal and break no line" {
	make_profile <<-EOF
		$(linux_images)
		image odd file path=/gone/a%0Ab%1B[2J%FF
		3 odd:f%0D%07%C3%A9 app=odd
		1 app:hot app=app
		note warning 0 red%1B[31m
		slice 1 2
	EOF
	expect_rows -l <<-'EOF'
		3 75.0000 a\x0ab\x1b[2J\xff f\x0d\x07é
		1 25.0000 app hot
	EOF
	grep -Fx 'warning: red\x1b[31m' errors
	run -1 grep -q $'\e' errors
	expect_rows -t 50 <<<'3 75.0000 a\x0ab\x1b[2J\xff'
}
