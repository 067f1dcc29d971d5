#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later

load common

@test "ophelp lists events in OProfile's layout" {
	ophelp --cpu-type=x86-64/family15h >list
	[[ $(head -1 list) == 'oprofile: available events for CPU type "AMD family 15h"' ]]
	grep -x 'CPU_CLK_UNHALTED: (counter: 0, 1, 2)' list
	grep -A1 -x 'RETIRED_INSTRUCTIONS: (counter: all)' list | grep -x $'\t.* (min count: 3000)'
	grep -A5 '^DATA_CACHE_MISSES:' list >entry
	grep -x $'\tUnit masks (default 0x[0-9a-f]*)' entry
	grep -x $'\t----------' entry
	grep $'^\t0x01: (name=[A-Z_]*) .' entry
	run -1 grep LLC_MISSES list
	(($(expand list | wc -L) <= 99))
}

@test "this machine's list has only events that can be counted here" {
	require_perf
	[[ ! -e /sys/hypervisor/type ]] || skip "under Xen the list has xenoprof's events too"
	ophelp | sed -n 's/: (counter.*//p' | head -7 >names
	grep -x TIMER names
	while read -r name; do
		ocount -e "$name::0:1" true
	done <names
}

@test "every CPU type has cycles, is in the man page, and gives well-formed XML" {
	require_command python3
	sed -n 's/^CPU("\([^"]*\)".*/\1/p' "$TOP_SRCDIR/events/cpus.def" >types
	(($(wc -l <types) > 20))
	while read -r type; do
		ophelp -c "$type" -e CPU_CLK_UNHALTED:100000
		grep -F "${type//-/\\-}" "$TOP_SRCDIR/doc/man/ophelp.1"
		ophelp -c "$type" -X >"${type#*/}.xml"
	done <types
	python3 - ./*.xml <<-'END'
		import sys, xml.etree.ElementTree as tree
		for name in sys.argv[1:]:
		    assert tree.parse(name).find("event[@event_name='CPU_CLK_UNHALTED']") is not None, name
		assert tree.parse("skylake.xml").find("event/unit_masks/unit_mask[@name='MISS']") is not None
	END
}

@test "ophelp answers questions about events" {
	[[ $(ophelp -c core_2 -r) == 'Intel Core 2' ]]
	[[ $(ophelp -d) == CPU_CLK_UNHALTED:*:0:1:1 ]]
	[[ $(ophelp -c core_2 cpu_clk_unhalted) == 60 && $(ophelp -c p4 GLOBAL_POWER_EVENTS) == 29 ]]
	[[ $(ophelp -c skylake -u l2_rqsts:6000:miss) == 63 && $(ophelp -c skylake -u LLC_MISSES:6000) == 65 ]]
	[[ $(ophelp -c skylake -i -E uops_issued:stall_cycles) == $((0x1800000)) ]]
	[[ $(ophelp -c core_2 -e CPU_CLK_UNHALTED:6000 INST_RETIRED:6000) == '0 1 ' ]]
	[[ $(ophelp -c core_2 -e -i CPU_CLK_UNHALTED FP_COMP_OPS_EXE TIMER) == '1 0 2 ' ]]
	[[ $(ophelp -c sandybridge -e -i L1D_PEND_MISS CPU_CLK_UNHALTED) == '2 0 ' ]]
}

@test "ophelp refuses what cannot be counted, and suggests what was meant" {
	run -1 ophelp -c core_2 -e MUL:6000 DIV:6000
	[[ $output == *"do not fit the CPU's 2 counters"* ]]
	run -1 ophelp -c sandybridge -e INST_RETIRED:6000:prec_dist
	[[ $output == *'not known which counters of Intel Sandy Bridge can count INST_RETIRED'* ]]
	ophelp -c sandybridge | grep -x 'MEM_TRANS_RETIRED: (counter: unknown)'
	run -1 ophelp -e --callgraph=4 CPU_CLK_UNHALTED:6000
	[[ $output == *'Count 6000 for event CPU_CLK_UNHALTED is below the minimum 45000'* ]]
	run -1 ophelp -c skylake -e l2_rqsts:6000:0x100
	[[ $output == *'Invalid unit mask 0x100'* ]]
	run -1 ophelp page_fault
	[[ $output == *'No such event "PAGE_FAULT"; did you mean PAGE_FAULTS?' ]]
	run -1 ophelp -c skylak
	[[ $output == *'did you mean skylake?' ]]
}
