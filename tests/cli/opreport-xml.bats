#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# opreport --xml.

load common
load report

# expect_body ARGUMENT... <EXPECTED: what follows the set-up, with each count on one line.
expect_body() {
	report --xml "$@" >output </dev/null
	diff -u - <(sed -n '/^$/,$p' output | sed -E '1d; /^<count/ { N; s/\n// }')
}

@test "binaries hold their symbols and modules" {
	linux_script | make_profile
	expect_report --xml tool <<-EOF
		<?xml version="1.0" ?>
		<profile  schemaversion="3.1" cputype="x86-64"
		 processor="Test CPU"
		 mhz="2000"
		 title="opreport --session-dir=$SESSION --xml tool ">
		<options  session="tool"/>
		<setup>
		<eventsetup  id="0" eventname="CYCLES" unitmask="0" setupcount="100000"/>
		</setup>

		<binary  name="/gone/bin/tool">
		<count>
		30</count>
		<symbol  idref="0">
		<count>
		30</count>
		</symbol>
		<module  name="/gone/lib/libc.so">
		<count>
		10</count>
		<symbol  idref="1">
		<count>
		10</count>
		</symbol>
		</module>
		</binary>
		<symboltable>
		<symboldata  id="1"  name="copy"  startingaddr="00000400"/>
		<symboldata  id="0"  name="work"  startingaddr="00000700"/>
		</symboltable>
		</profile>
	EOF
}

@test "a call graph refers to symbols that have no samples" {
	linux_script | make_profile
	expect_body -c -i sys_read <<-EOF
		<binary  name="/gone/bin/app">
		<module  name="vmlinux">
		<count>20</count>
		<symbol  idref="0">
		<callers>
		<module  name="/gone/lib/libc.so">
		<symbol  idref="1">
		<count>20</count>
		</symbol>
		</module>
		</callers>
		<callees>
		<module  name="vmlinux">
		<symbol  idref="0" self="true">
		<count>20</count>
		</symbol>
		</module>
		</callees>
		<count>20</count>
		</symbol>
		</module>
		</binary>
		<symboltable>
		<symboldata  id="0"  name="sys_read"  startingaddr="00000600"/>
		<symboldata  id="1"  name="read"  startingaddr="00000500"/>
		</symboltable>
		</profile>
	EOF
}

@test "threads are elements, CPUs are classes, and details are numbered across both" {
	make_profile <<-EOF
		$(linux_images 15)
		6 app:hot@1 app=app tgid=10 cpu=0
		3 app:hot@2 app=app tgid=10 tid=11 cpu=1
		slice 1 2
	EOF
	expect_body -d <<-EOF
		<classes>
		<class  name="c0" cpu="0"/>
		<class  name="c1" cpu="1"/>
		</classes>
		<process  pid="10" name="/gone/bin/app">
		<count  class="c0">6</count>
		<count  class="c1">3</count>
		<thread  tid="10">
		<count  class="c0">6</count>
		<module  name="/gone/bin/app">
		<count  class="c0">6</count>
		<symbol  idref="0" detaillo="0" detailhi="0">
		<count  class="c0">6</count>
		</symbol>
		</module>
		</thread>
		<thread  tid="11">
		<count  class="c1">3</count>
		<module  name="/gone/bin/app">
		<count  class="c1">3</count>
		<symbol  idref="0" detaillo="1" detailhi="1">
		<count  class="c1">3</count>
		</symbol>
		</module>
		</thread>
		</process>
		<symboltable>
		<symboldata  id="0"  name="hot"  startingaddr="00000100"/>
		</symboltable>
		<detailtable>
		<symboldetails  id="0">
		<detaildata  id="0"  vmaoffset="00000101">
		<count  class="c0">6</count>
		</detaildata>
		<detaildata  id="1"  vmaoffset="00000102">
		<count  class="c1">3</count>
		</detaildata>
		</symboldetails>
		</detailtable>
		<bytestable>
		</bytestable>
		</profile>
	EOF
}

@test "events and their masks are classes" {
	make_profile <<-EOF
		$(linux_images)
		7 app:hot app=app
		event MISSES 500 events mask=65
		3 app:hot app=app
		slice 1 2
	EOF
	report --xml | sed -n '/^<class /p; /^<symbol /,/^<.symbol>/p' >classes
	diff -u - classes <<-EOF
		<class  name="c0" event="0" mask="0"/>
		<class  name="c1" event="1" mask="65"/>
		<symbol  idref="0">
		<count  class="c0">
		7</count>
		<count  class="c1">
		3</count>
		</symbol>
	EOF
}

@test "the XML is well-formed whatever bytes a name has" {
	require_command python3
	make_profile <<-EOF
		$(linux_images)
		event E"<& 5 events mask=1
		image odd file path=/gone/$(printf '%%%02X' {1..255})
		3 odd:a<b>&"']]>%EF%BF%BE%ED%A0%80%C3%A9 app=odd
		slice 1 2
	EOF
	report --xml -d -p $'<"\x01' >output
	python3 - >names <<-EOF
		import xml.etree.ElementTree as tree
		for symbol in tree.parse("output").iter("symboldata"):
		    print(symbol.get("name"))
	EOF
	diff -u - names <<-'EOF'
		a<b>&"']]>\xef\xbf\xbe\xed\xa0\x80é
	EOF
}
