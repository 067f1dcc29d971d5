#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# shellcheck disable=SC2154

load common

setup() {
	common_setup
	require_perf
}

@test "ocount prints a command's counts in OProfile's layout" {
	ocount -e 'page_faults, TIMER' /bin/sh -c : >counts
	mapfile -t lines <counts
	[[ -z ${lines[0]} && ${lines[1]} =~ ^'Events were actively counted for '[0-9.]+' '(nano)?seconds\.$ ]]
	[[ ${lines[2]} == "Event counts (actual) for $(realpath /bin/sh):" ]]
	[[ ${lines[3]} == $'\tEvent                    Count                    % time counted' ]]
	[[ ${lines[4]} =~ ^$'\t''PAGE_FAULTS              '[0-9\ ]{25}100\.00$ ]]
	[[ ${lines[5]} =~ ^$'\t''TIMER                    '[0-9]{1,3}(,[0-9]{3})+\ +100\.00$ ]]
}

@test "a command's children are counted, and a known number of faults comes out" {
	build_workload touch-pages.c touch-pages
	ocount -b -f few -e PAGE_FAULTS sh -c './touch-pages 0; :'
	ocount -b -f many -e PAGE_FAULTS sh -c './touch-pages 5000; :'
	# The two runs' start-ups differ by a few faults, with their address layouts.
	extra=$(($(cut -d, -f2 many) - $(cut -d, -f2 few)))
	((extra > 4950 && extra < 5050))
}

@test "CPUs are counted in intervals, each in a row of its own" {
	require_system_wide
	run -0 ocount -C 0 -c -b -i 1:2 -e TIMER
	[[ ${#lines[@]} == 4 && ${lines[2]} =~ ^t:[0-9]+$ && ${lines[3]} =~ ^0,TIMER,[0-9]{7,},100\.00$ ]]
	run -0 ocount --system-wide --separate-cpu -i 100:1 -e TIMER
	[[ ${lines[3]} == $'\tEvent                    CPU       Count                    % time counted' ]]
	((${#lines[@]} == 4 + $(getconf _NPROCESSORS_ONLN)))
}

@test "a running process is counted until SIGINT, and a thread until it ends" {
	spawn sleep 600
	target=$!
	spawn ocount -p "$target" -t -b -e TIMER -f process 2>first
	counter=$!
	spawn ocount -r " $target" -e TIMER -f thread 2>second
	wait_for grep -q "kill -SIGINT $counter" first
	wait_for grep -q 'to stop counting' second
	kill -INT "$counter"
	wait "$counter"
	grep "^$target,TIMER," process
	kill "$target"
	wait $!
	grep 'for the following thread(s)' thread
}

@test "ocount counts cycles by default, or the timer in their place with a notice" {
	run -0 --separate-stderr ocount -b false
	[[ $output == *CPU_CLK_UNHALTED,* || ($output == *TIMER,* && $stderr == *'in place of'*) ]]
	[[ $stderr == *'warning: false ended with status 1' ]]
}

@test "context switches are refused where the kernel is hidden, not counted as 0" {
	local as_user=()

	if ((EUID == 0)); then
		require_command setpriv
		as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	fi
	# By descriptor, since that user may not reach the build.
	count() { "${as_user[@]}" /proc/self/fd/9 -e "$1" true 9<"$(command -v ocount)"; }
	run count TIMER
	[[ $output == *'in user mode only'* ]] || skip "the kernel is not hidden from users alone"
	run -1 count CONTEXT_SWITCHES
	[[ $output == *'cannot count CONTEXT_SWITCHES'*'; run as root, or '* ]]
}

@test "bad input is refused before the command runs" {
	while IFS='|' read -r words message; do
		# shellcheck disable=SC2086
		run -1 ocount -e TIMER $words
		echo "$words: $output"
		[[ $output == *"$message"* && ! -e ran ]]
	done <<-END
		|give exactly one of
		-s touch ran|give exactly one of
		-c touch ran|--separate-cpu needs
		-t -s|--separate-thread needs
		-e TIMR touch ran|did you mean TIMER?
		-i 0 touch ran|bad interval
		-f no/such touch ran|cannot write no/such
		-C 0-99999|there is no CPU "0-99999"
		-p 2147483647|there is no process
		-r x|not a process or thread id
		./absent|cannot run ./absent
	END
}
