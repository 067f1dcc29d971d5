#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# opcontrol's actions and settings.
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets $stderr, and each test has its own $SESSION

load common
load daemon

# Prints the samples of the workload's three functions.
shares() {
	opreport --session-dir="$SESSION" -l "$PWD/shares" "$PWD/libwarm.so" 2>/dev/null |
		awk '{ n[$NF] += $1 } END { print n["hot60"] + 0, n["warm30"] + 0, n["cold10"] + 0 }'
}

has_7000_samples() {
	sleep 0.5
	opcontrol --dump || exit # a daemon that has died is not worth waiting for
	(($(shares | tr ' ' +) >= 7000))
}

@test "with no settings, a profile names user, library, vDSO and kernel functions, in their shares" {
	run -0 --separate-stderr opcontrol --start
	[[ ${lines[0]} == 'Using default event: '*:*:0:1:1 ]]
	diff <(printf '%s\n' "${lines[@]:1}") - <<-END
		Using 2.6+ OProfile kernel interface.
		Using log file $SESSION/samples/oprofiled.log
		Daemon started.
		Profiler running.
	END
	start_workload
	spawn ./shares
	WAIT_SECONDS=300 wait_for has_7000_samples

	opreport --session-dir="$SESSION" -l >report
	grep -E ' shares .*hot60$' report
	grep -E ' libwarm\.so .*warm30$' report
	grep -E ' \[vdso\] .*time$' report
	grep -E ' vmlinux .*(chacha|random)[a-z_0-9.]*$' report

	# The widest deviation of 7,000 samples is sqrt(0.6 * 0.4 / 7000) = 0.59 points: 3 are 5 sigma.
	read -r hot warm cold < <(shares)
	total=$((hot + warm + cold))
	echo "$hot $warm $cold"
	((100 * hot > 57 * total && 100 * hot < 63 * total))
	((100 * warm > 27 * total && 100 * warm < 33 * total))
	((100 * cold > 7 * total && 100 * cold < 13 * total))

	[[ $(opcontrol --stop) == 'Stopping profiling.' ]]
	[[ $(opcontrol --shutdown) == 'Killing daemon.' ]]
}

@test "the daemon goes from paused to running and back, and is gone when --shutdown returns" {
	[[ $(state) == 'Daemon not running' ]]
	opcontrol --init
	opcontrol --start-daemon
	pid=$(daemon_pid)
	[[ $(opcontrol --status | head -1) == "Daemon paused: pid $pid" ]]
	[[ -z $(opcontrol --start-daemon) ]]
	[[ $(opcontrol -s) == 'Profiler running.' && $(state) == 'Daemon running' ]]
	[[ $(opcontrol -t) == 'Stopping profiling.' && $(state) == 'Daemon paused' ]]
	[[ -z $(opcontrol --stop) ]]
	opcontrol --start
	[[ $(opcontrol -h) == $'Stopping profiling.\nKilling daemon.' ]]
	has_ended "$pid"
	[[ $(ls "$SESSION") == samples ]]
}

@test "without a daemon, only --dump fails" {
	refused 'Unable to complete dump of oprofile data: is the oprofile daemon running[?]' --dump
	for action in --stop --shutdown; do
		run -0 --separate-stderr opcontrol $action
		[[ -z $output && $stderr == 'Daemon not running' ]]
	done
	run -0 --separate-stderr opcontrol --deinit
	[[ $stderr == 'Unloading oprofile module' ]]
	[[ -z $(opcontrol --reset 2>&1) && ! -e $SESSION ]]
	run -0 opcontrol --save=nothing
	[[ $output == *'no samples to save'* ]]
}

@test "a second start adds to the profile, --save keeps it, and --reset deletes only the current one" {
	sample_then --shutdown
	first=$(on_disk stored)
	sample_then --stop
	both=$((first + $(in_status stored)))
	((first > 0 && $(on_disk stored) == both))

	[[ $(opcontrol --save one) == 'Signalling daemon... done' ]]
	(($(on_disk stored session:one) == both && $(on_disk stored) == 0))
	sample_then --stop
	[[ $(opcontrol --reset) == 'Signalling daemon... done' && $(state) == 'Daemon paused' ]]
	(($(on_disk stored session:one) == both && $(on_disk stored) == 0))

	sample_then --shutdown
	refused '*one already exists; choose another name' --save=one
	refused '*no slash*' --save=../out
	refused '*cannot save as "all"; choose*' --save=all
	[[ -z $(opcontrol --save='two words' 2>&1) ]]
	(($(on_disk stored 'session:two words') > 0))
}

@test "the daemon appends to a profile of format 1, and leaves what was there" {
	released=$BATS_TEST_DIRNAME/data/format-1
	old_part() { opreport --session-dir="$1" --root="$PWD/nowhere" -l event:CPU_CLK_UNHALTED; }

	cp -r "$released" "$SESSION"
	before=$(on_disk stored)
	sample_then --stop --event=TIMER:1000000
	added=$(in_status stored)
	((before > 0 && added > 0 && $(on_disk stored) == before + added))
	old_part "$released" | tail -n +3 >expected
	old_part "$SESSION" | tail -n +3 | diff -u expected -
	cmp {"$released","$SESSION"}/samples/current/00000001.seg
	[[ $(opreport --session-dir="$SESSION" -n --by=thread event:TIMER) == *opcontrol* ]]
}

# All the time of the CPUs but what was idle or stolen, in hundredths of a second.
busy_ticks() {
	awk 'NR == 1 { up = $1 * 100 } /^cpu[0-9]/ { sum += up - $5 - $6 - $9 }
		END { printf "%.0f\n", sum }' /proc/uptime /proc/stat
}

# Each CPU's numbers are cut to whole ticks: four here and three in the profile, for two stretches.
rounding() { echo $((2 * (4 + 3) * $(grep -c '^cpu[0-9]' /proc/stat))); }

has_worked_past() { (($(busy_ticks) > $1)); }

# Prints how many ticks it saw the CPUs work.
watch_work() {
	local from

	from=$(busy_ticks)
	wait_for has_worked_past $((from + 50 + $(rounding)))
	echo $(($(busy_ticks) - from))
}

# The kernel's count only grows, so readings inside and outside the sampled time bound it.
@test "a profile keeps the CPU time that the kernel accounted while sampling was on" {
	require_command jq
	start_workload
	opcontrol --start
	watch_work
	before=$(busy_ticks)
	opcontrol --reset
	at_least=$(watch_work)
	opcontrol --dump
	opcontrol --stop
	paused=$(watch_work)
	opcontrol --start
	((at_least += $(watch_work)))
	opcontrol --shutdown
	at_most=$(($(busy_ticks) - before - paused))

	stored_ns=$(opreport --session-dir="$SESSION" --format=json "$PWD/shares" |
		jq '.profile.domains[0].kernel_cpu_ns')
	stored=$((stored_ns / 10000000))
	echo "$at_least <= $stored <= $at_most"
	((at_least - $(rounding) <= stored && stored <= at_most + $(rounding)))
}

@test "--status shows the settings in OProfile's layout, and the daemon's source, rate and losses" {
	opcontrol -e timer:500000 -e PAGE_FAULTS:0x10:0:0 -p 'thread, cpu' -c 8 --no-vmlinux \
		-i /no/such --buffer-size=4096 --buffer-watershed 512 --cpu-buffer-size=02000
	cat >expected <<-END
		Session-dir: $SESSION
		Event 0: TIMER:500000:0:1:1
		Event 1: PAGE_FAULTS:16:0:0:1
		Separate options:  thread cpu
		vmlinux file: none
		Image filter: /no/such
		Call-graph depth: 8
		Buffer size: 4096
		CPU buffer watershed: 512
		CPU buffer size: 1024
		Forced source: perf
	END
	opcontrol --callgraph=2 --start --status | tail -n +2 | diff - expected
	[[ $(state) == 'Daemon not running' ]]

	opcontrol --start
	opcontrol --status >shown
	sed -n 2,12p shown | diff - expected
	grep '^Source: perf' shown
	grep '^Domain 0 ' shown
	grep '^Rate reached: [0-9]' shown
	grep -E '^Samples: [0-9]+ taken = [0-9]+ stored \+ [0-9]+ lost' shown
}

@test "--status shows the depth that --unwind=dwarf implies" {
	opcontrol --unwind=dwarf
	opcontrol --status | grep -x 'Call-graph depth: 1023'
	opcontrol --unwind=fp
	opcontrol --status | grep -x 'Call-graph depth: 0'
}

@test "changes made while the daemon lives wait in daemonrc_new until it has gone" {
	opcontrol --start-daemon --callgraph=3
	run -0 --separate-stderr opcontrol --callgraph=5 --session-dir=elsewhere
	((${#stderr_lines[@]} == 2))
	opcontrol --separate=cpu
	grep -x CALLGRAPH=3 "$RC"
	opcontrol --status | grep -x 'Call-graph depth: 3'
	[[ $(opcontrol --shutdown) == 'Killing daemon.' ]]

	opcontrol --init
	[[ ! -e ${RC}_new && $(stat -c %a "$RC") == 644 ]]
	(($(grep -cx -e CALLGRAPH=5 -e SEPARATE_CPU=1 -e "SESSION_DIR=$PWD/elsewhere" "$RC") == 3))
}

@test "the first event on a line replaces the stored list, and none clears a setting" {
	opcontrol -e TIMER:100000 -e PAGE_FAULTS:1 --domains='1, web' --domains-images=web=/bin/sh
	opcontrol --setup -e default
	grep -x NR_CHOSEN=1 "$RC"
	grep -x "CHOSEN_EVENTS_0=$(ophelp -d)" "$RC"
	grep -x PASSIVE_DOMAINS=1,web "$RC"
	grep -x PASSIVE_IMAGES=web=/bin/sh "$RC"
	opcontrol -e none --passive-domains=none --passive-images none
	run -1 grep -e CHOSEN_EVENTS -e PASSIVE "$RC"
}

@test "--image keeps base names, resolves the links before a wildcard, and warns of absent files" {
	mkdir real
	touch real/libc.so
	ln -s real link
	here=$(pwd -P)
	run -0 opcontrol --image='gzip,link/libc*,./link/libc.so'
	[[ -z $output ]]
	opcontrol --status | grep -Fx "Image filter: gzip,$here/real/libc*,$here/real/libc.so"
	run -0 --separate-stderr opcontrol --image=link/gone
	[[ $stderr == *"warning: --image: found no file $here/real/gone, "* ]]
}

@test "guests given with a start are stored only with --setup" {
	opcontrol --start-daemon --passive-images=web=/bin/sh --callgraph=2
	opcontrol --status | grep -x 'Passive images: web=/bin/sh'
	run -1 grep PASSIVE "$RC"
	refused '*--passive-domains cannot change while the daemon runs*' --start --passive-domains=1
	opcontrol --shutdown
	opcontrol --setup --start-daemon --passive-images=web=/bin/sh
	grep -x PASSIVE_IMAGES=web=/bin/sh "$RC"
}

@test "--session-dir goes with any action, and any path works and is never run" {
	long=$(printf 'x%.0s' {1..200})
	other=$PWD/$long/$'a b\n"c\' $(touch ran) `touch ran` \\,#'
	opcontrol --session-dir="$other" --reset
	grep -x "SESSION_DIR=$SESSION" "$RC"

	SESSION=$other
	opcontrol --start --session-dir="$SESSION"
	[[ -S $SESSION/control ]]
	opcontrol --status | grep -F 'a b\x0a"c'
	opcontrol --dump
	HOME=$PWD/another opcontrol --session-dir="$SESSION" --source=perf --start-daemon
	HOME=$PWD/another opcontrol --session-dir="$SESSION" --stop | grep Stopping
	[[ -z $(find . -name ran) ]]
}

@test "a daemonrc as people write it gives the clean result, and nothing in it is run" {
	printf '\xef\xbb\xbf# mine\r\n\r\nSESSION_DIR = "%s"\r\nsource=perf # here\r\n' "$SESSION" >"$RC"
	printf '%s\r\n' "CHOSEN_EVENTS_0='timer:200000'" 'XENIMAGE=/$(touch ran)' 'CALLGRAF=2' >>"$RC"
	run -0 --separate-stderr opcontrol --status
	[[ $output == *$'Event 0: TIMER:200000:0:1:1\n'*'Xen image: /$(touch ran)' ]]
	[[ $stderr == *'daemonrc:7: unknown setting CALLGRAF is ignored; did you mean CALLGRAPH?' ]]

	printf 'SOURCE=perf\ntouch ran\n' >"$RC"
	refused '*daemonrc:2: expected KEY=value; correct or remove that line' --start
	[[ ! -e ran ]]
}

@test "a bad daemonrc line keeps no daemon from being stopped, and its option repairs it" {
	opcontrol --start
	echo CALLGRAPH=deep >>"$RC"
	for action in --status --dump --stop --shutdown; do
		run -0 --separate-stderr opcontrol $action
		[[ $stderr == *'warning: '*'daemonrc:3: --callgraph: "deep"'* ]]
	done
	[[ $output == 'Killing daemon.' ]]
	for word in --start --reset --separate=cpu; do
		refused '*daemonrc:3: *; correct or remove that line' $word
	done
	opcontrol --start-daemon --callgraph=3
	grep -x CALLGRAPH=3 "$RC"

	echo "CALLGRAPH='open" >>"$RC"
	opcontrol --callgraph=3
	opcontrol --shutdown
	opcontrol --start-daemon
	run -1 grep open "$RC"

	echo SESSION_DIR=relative >>"$RC"
	refused '*not an absolute path*' --shutdown
	[[ $(opcontrol --session-dir="$SESSION" --shutdown) == 'Killing daemon.' ]]
}

@test "a malformed command line is refused in OProfile's words" {
	refused 'Option "--dump" not valid with other options.' --start --dump
	refused 'Option "--setup" not valid with "--dump".' --callgraph=1 --dump
	refused 'Option "--setup" not valid with "-s".' -s --no-vmlinux
	refused 'No options specified for --setup.' --setup
	refused 'No value given for option -e.*' -e --start
	refused 'Option "--verbose" may only be used*' --verbose --dump
	refused 'Option "--note-table-size" is only valid*' --note-table-size=1
	refused 'Unknown option "-sd". See opcontrol --help' -sd
	refused 'Unknown option "--daemon". See opcontrol --help' --daemon=/bin/true
	run -1 opcontrol --shutdwon
	[[ $output == $'Unknown option "--shutdwon". See opcontrol --help\nDid you mean --shutdown?' ]]
}

@test "bad input gets one message with the cause and the remedy, and changes nothing" {
	sample_then --shutdown

	for start in --setup --start; do
		refused '*No such event "CPU_CLK_UNHALTD"; did you mean CPU_CLK_UNHALTED[?]' \
			$start -e CPU_CLK_UNHALTD:100000
		refused '*Count 10 for event TIMER is below the minimum 10000; raise*' $start -e TIMER:10
		refused '*did you mean PAGE_FAULTS[?]' $start -e PAGE_FAULT:1
		refused '*COUNT must be a positive number; write NAME:COUNT*' $start -e TIMER:0
		refused "*--vmlinux*$PWD/gone: No such file*; give another file*" $start --vmlinux=gone
		refused '*--xen*; give another file*' $start --xen=/dev/null
		refused '*--passive-domains lists 2 and --passive-images 1; give*' \
			$start --passive-domains=1,2 --passive-images=/bin/sh
		refused '*did you mean thread[?]' $start --separate=tread
		refused '*did you mean xenoprof[?]' $start --source=xenprof
		refused '*not a size, such as*' $start --max-size=big
		refused '*there is no group*' $start --session-group=no-such-group
		refused '*there is no group*' $start --session-group=4294967296
	done
	refused '*--kernel-range*START below END' --start --kernel-range=2,1
	refused '*--active-domains is never stored; give it with --start-daemon' --active-domains=1
	refused '*did you mean misc[?]' --start --verbose=misk
	refused '*--passive-domains*;*' --start --passive-domains=7
	[[ $(state) == 'Daemon not running' ]]
}

@test "a hardware event is refused where there are no counters, and cycles fall back" {
	opcontrol --check | grep -q '^hardware counters: not usable' || skip "this machine has counters"
	refused '*INST_RETIRED*no hardware counters*TIMER*' --start -e INST_RETIRED:100000
	run -0 --separate-stderr opcontrol --start -e GLOBAL_POWER_EVENTS:10000000:1:1:1
	[[ $stderr == *'timer'*'in place of GLOBAL_POWER_EVENTS'* ]]
}

@test "a Xen source is refused where there is no Xen" {
	[[ ! -e /sys/hypervisor/type && ! -e /dev/xen ]] || skip "this may be a Xen domain"
	refused '*Xen*;*' --start --source=xenoprof
	refused '*Xen*;*' --start --source=xen-timer
	opcontrol --check --source=auto | grep '^xen.*: not usable: .*;'
}

@test "a stripped --vmlinux is a warning that names the debug package" {
	build_workload demo.c stripped -s
	run -0 --separate-stderr opcontrol --start --vmlinux=stripped
	[[ $stderr == *'warning: '*stripped*-dbg* ]]
}

@test "a stored --vmlinux whose file is gone is named with the remedy" {
	touch kernel
	opcontrol --vmlinux=kernel
	rm kernel
	refused '*: --vmlinux: *kernel: No such file*; give another file, or --vmlinux=none' --start
	opcontrol --start-daemon --vmlinux=none
}

@test "a second daemon is refused, and the first goes on" {
	opcontrol --start
	pid=$(daemon_pid)
	run -1 oprofiled
	[[ $output == "oprofiled error: a profiler (pid $pid) is already recording to $SESSION; "* ]]
	run -1 opcontrol --start --session-dir=second
	[[ $output == *"a daemon is already recording to $SESSION; run opcontrol --shutdown first" ]]
	[[ ! -e second && $(opcontrol --status | head -1) == "Daemon running: pid $pid" ]]
}

@test "--check gives a verdict on each source, and changes nothing" {
	rm -r "$HOME"
	run -0 opcontrol --check --source=perf --session-dir="$SESSION" --xen=gone
	[[ ${lines[0]} == 'perf, system-wide: usable: '* ]]
	for name in 'hardware counters' 'kernel symbols' 'debug files'; do
		grep -E "^$name: (usable: .|not usable: .*; .)" <<<"$output"
	done
	grep '^--xen: not usable: .*; give another file' <<<"$output"
	[[ ! -e $HOME && ! -e $SESSION ]]
}

@test "help goes to stderr, and the script takes every option that it lists" {
	run -0 --separate-stderr opcontrol
	[[ -z $output && $stderr == 'Usage: opcontrol '* ]]
	[[ $(opcontrol -v) == 'opcontrol: domprof '* && $(opcontrol -l) == "$(ophelp)" ]]
	grep -oE '^ {2,6}(-., )?--[a-z-]+=?' <<<"$stderr" | sed 's/.* //; s/=$/=1/' >options
	(($(wc -l <options) > 35))
	while read -r option; do
		opcontrol --status "$option" &>answer || true
		run -1 grep -i 'unknown option' answer
	done <options
}
