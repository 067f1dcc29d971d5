#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Hybrid CPUs and shared counters, played by tests/workloads/made-up-cores.c. Its counters count
# nanoseconds, so TIMER tells what each count should be.
# shellcheck disable=SC2030,SC2031,SC2154

load common

setup_file() {
	build_workload made-up-cores.c "$BATS_FILE_TMPDIR/cores.so" -shared -fPIC -ldl
}

setup() {
	common_setup
	require_perf
	require_command taskset python3
	read -r P_CPU E_CPU _ < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)))')
	[[ $E_CPU ]] || skip "needs two CPUs"
	export P_CPU E_CPU
	mkdir -p devices/cpu_core devices/cpu_atom
	echo 4 >devices/cpu_core/type
	echo 10 >devices/cpu_atom/type
	# shellcheck disable=SC2016
	echo 'i=0; while [ $i -lt 60000 ]; do i=$((i + 1)); done' >spin
	echo "taskset -c $P_CPU sh spin; taskset -c $E_CPU sh spin" >both
}

# on CPUS COMMAND...: runs it on the made-up machine.
on() {
	LD_PRELOAD=$BATS_FILE_TMPDIR/cores.so LIBPFM_FORCE_PMU=ix86arch \
		ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0 taskset -c "$@"
}

# count CPUS EVENT COMMAND...: sets $share, its count in percent of the time, and $counted.
count() {
	on "$1" ocount -b -f counts -e "$2,TIMER" "${@:3}" 2>messages
	cat counts messages
	read -r share counted < <(awk -F, 'NR == 2 { n = $2; p = $3 } NR == 3 { printf "%.0f %.0f\n", 100 * n / $2, p }' counts)
}

# near A B: within 5 points. They measure the same time, so a busy machine adds nothing.
near() { (($1 - $2 <= 5 && $2 - $1 <= 5)); }

@test "ocount adds up a command's counts on both kinds of core" {
	for event in INST_RETIRED UNHALTED_CORE_CYCLES; do
		count "$P_CPU,$E_CPU" "$event" sh both
		near "$share" 100
		((counted == 100))
		run -1 grep warning messages
	done
	grep -x '0 0xa00000001 -1' opened
	grep -x '10 0x3c -1' opened
}

@test "an E-core is not taken for a dead counter" {
	count "$E_CPU" CPU_CLK_UNHALTED sh spin
	grep ^CPU_CLK_UNHALTED, counts
	near "$share" 100
}

@test "ocount counts each CPU by its own kind of core" {
	require_system_wide
	run -0 on "$P_CPU" ocount -C "$P_CPU,$E_CPU" -c -b -i 1:1 -e UNHALTED_CORE_CYCLES
	[[ ${lines[1]} =~ ^$P_CPU,UNHALTED_CORE_CYCLES,[0-9]{8,},100.00$ ]]
	[[ ${lines[2]} =~ ^$E_CPU,UNHALTED_CORE_CYCLES,[0-9]{8,},100.00$ ]]
	run -1 on "$P_CPU" ocount -C "$E_CPU" -i 1:1 -e LLC_LOADS
	[[ $output == *'none of these CPUs can count LLC_LOADS'* ]]
}

@test "an event that a kind of core lacks is not scaled up for it, and ocount says so" {
	count "$P_CPU,$E_CPU" LLC_LOADS sh both
	((counted < 95))
	near "$share" "$counted"
	[[ $(<messages) == *'the E-cores cannot count LLC_LOADS'* && $(<messages) != *scaled* ]]
}

@test "each kind of core gets its own code for the name of an event and its mask" {
	export MODELS=1
	while IFS='|' read -r event codes lacking; do
		rm -f opened
		run -0 on "$P_CPU" ocount -e "$event" true
		[[ $(grep -v '^0 ' opened | cut -d ' ' -f 1,2 | sort -u | xargs) == "$codes" ]] || { cat opened && false; }
		[[ $(sed -n 's/.*the \(.*\) cannot count.*/\1/p' <<<"$output") == "$lacking" ]]
	done <<-'END'
		MEM_LOAD_RETIRED:l1_hit|4 0x1d1|E-cores
		L2_REJECT_XQ|10 0x30|P-cores
		BR_MISP_RETIRED:all_branches|10 0xc5 4 0xc5|
		MACHINE_CLEARS:smc|10 0x1c3 4 0x4c3|
		MACHINE_CLEARS:4|10 0x1c3 4 0x4c3|
	END
	on "$P_CPU" ophelp >list
	grep -c '^MACHINE_CLEARS:\|^MEM_LOAD_RETIRED:\|^L2_REJECT_XQ:' list | grep -x 3
}

@test "a count from a shared counter is scaled up, with a warning" {
	export NOT_HYBRID=1
	count "$P_CPU,$E_CPU" INST_RETIRED sh both
	((counted < 95))
	near "$share" 100
	grep 'INST_RETIRED had no counter for some of the time, so its count is an estimate' messages
}

@test "an event that never got a counter has no count, not one of 0" {
	export NOT_HYBRID=1
	run -0 --separate-stderr on "$E_CPU" ocount -b -e INST_RETIRED true
	[[ $output == *INST_RETIRED,,0.00 ]]
	run -0 --separate-stderr on "$E_CPU" ocount -e INST_RETIRED true
	[[ $output =~ INST_RETIRED\ +'not counted'\ +0.00$ ]]
}

# record CPUS EVENT: samples a spin on each kind of core, and lists the CPUs that have samples.
record() {
	on "$1" operf --source=perf --session-dir="$SESSION" --separate-cpu -e "$2:200000" sh both
	opreport --session-dir="$SESSION" --format=json 2>messages >report.json
	jq '[.profile.samples[].cpu // empty] | unique[]' report.json | xargs >cpus
}

@test "an event of libpfm4 is sampled on both kinds of core, from either" {
	require_command jq
	for cpu in "$P_CPU" "$E_CPU"; do
		record "$cpu" UNHALTED_CORE_CYCLES
		[[ $(<cpus) == "$P_CPU $E_CPU" ]]
		run -1 grep 'cannot count' messages
	done
	grep -x "4 0x3c $P_CPU" opened
	grep -x "10 0x3c $E_CPU" opened
}

@test "an event that a kind of core lacks is sampled on the rest, and reports say so" {
	require_command jq
	record "$E_CPU" LLC_LOADS
	[[ $(<cpus) == "$P_CPU" ]]
	grep 'warning: the E-cores cannot count LLC_LOADS' messages
	run -1 grep scaled messages
}

@test "the whole system is sampled on each CPU by its own kind of core, with several events" {
	require_system_wide
	on "$E_CPU" operf --source=perf --session-dir="$SESSION" --system-wide --separate-cpu \
		-e UNHALTED_CORE_CYCLES:200000,LLC_LOADS:200000 sh both
	opreport --session-dir="$SESSION" event:UNHALTED_CORE_CYCLES "cpu:$P_CPU"
	opreport --session-dir="$SESSION" event:UNHALTED_CORE_CYCLES "cpu:$E_CPU"
	opreport --session-dir="$SESSION" event:LLC_LOADS "cpu:$P_CPU"
	run -1 opreport --session-dir="$SESSION" event:LLC_LOADS "cpu:$E_CPU"
}
