#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# optop against a live daemon, in tmux and without a terminal.

load common

teardown() {
	[[ ! -S tmux.socket ]] || terminal kill-server || true
	common_teardown
}

# The workload's name would clear a terminal that was sent it. Other programs are left out.
start_daemon() {
	require_system_wide
	PROGRAM=$PWD/$'lay\033[2Jers'
	build_workload layers.c "$PROGRAM"
	opcontrol --start --event=TIMER:1000000 --image="$PROGRAM"
	spawn "$PROGRAM" 600000
	WORKLOAD=$!
}

terminal() {
	tmux -S tmux.socket -f /dev/null "$@"
}

open_optop() {
	require_command tmux
	terminal new-session -d -x 160 -y 20 'optop --delay=0.1 --window=600; echo "status $?"; cat'
}

press() {
	terminal send-keys "$@"
}

# Whether a line of the screen, which it leaves in the file "screen", matches the pattern.
shows() {
	terminal capture-pane -p >screen
	grep -Eq -- "$1" screen
}

await() {
	wait_for shows "$1" || { cat screen && false; }
}

# The samples on the first line of the screen or of a snapshot.
total_in() {
	awk '{ print $3; exit }' "$1"
}

shows_more_than() {
	shows 'TIMER samples' && (($(total_in screen) > $1))
}

has_left() {
	shows . && [[ $(sed -n 2p screen) != "$1" ]]
}

snapshot_has_more_than() {
	optop --iterations=1 --window=600 >snapshot && (($(total_in snapshot) > $1))
}

@test "optop leads from processes to functions, switches keys, and filters, pauses and resizes" {
	start_daemon
	open_optop
	wait_for shows_more_than 100
	await '^processes$'
	press b b
	await '^threads$'
	press B B B
	await 'Xen% +kernel% +user% +domain$'
	press Down Enter
	await '^[^ ]+ > processes$'
	until shows '> images$'; do
		before=$(sed -n 2p screen)
		press b
		wait_for has_left "$before"
	done
	press / 2jE Enter
	await 'filter: 2jE$'
	await ' /.*/lay\\x1b\[2Jers$'
	press Enter
	await '2Jers > functions$'
	await ' inner$'
	await ' outer$'

	press / outex BSpace r Enter
	await 'filter: outer$'
	await 'Enter open'
	run -1 shows ' inner$'
	press Escape
	await ' inner$'

	press p
	await PAUSED
	mv screen paused
	wait_for snapshot_has_more_than $(($(total_in paused) + 300))
	await PAUSED
	cmp paused screen
	press p
	wait_for shows_more_than "$(total_in paused)"

	terminal resize-window -x 3 -y 2
	terminal resize-window -x 100 -y 6
	press Left Left
	await '^domains$'
	[[ $(sed -n 6p screen) == "Enter open"* ]]
	press q
	await '^status 0$'
}

@test "optop outlasts the daemon, and finds the next one" {
	start_daemon
	open_optop
	wait_for shows_more_than 0
	opcontrol --stop
	await '^SAMPLING IS OFF'
	opcontrol --shutdown
	await '^NOT LIVE: no daemon is running'
	shows_more_than 0
	opcontrol --start
	await '^Enter open'
}

@test "snapshots are plain, and count stored and unstored samples once" {
	start_daemon
	wait_for snapshot_has_more_than 100
	opcontrol --dump
	snapshot_has_more_than 100
	wait_for snapshot_has_more_than $(($(total_in snapshot) + 100))
	kill "$WORKLOAD"
	opcontrol --stop

	optop --iterations=2 --delay=0.1 --window=600 >snapshots
	[ "$(grep -c 'sampling is off' snapshots)" = 2 ]
	run -1 grep '[[:cntrl:]]' snapshots
	opcontrol --dump
	opreport --session-dir="$SESSION" -l -n >report
	[ "$(total_in snapshots)" = "$(awk '{ sum += $1 } END { print sum }' report)" ]
	[ "$(awk '/ inner$/ { print $1; exit }' snapshots)" = "$(awk '/ inner$/ { print $1 }' report)" ]
}

@test "optop does not read a program's symbols at every refresh" {
	require_command strace
	start_daemon
	wait_for snapshot_has_more_than 200
	opcontrol --stop
	for count in 1 9; do
		# LeakSanitizer cannot run under strace.
		ASAN_OPTIONS=detect_leaks=0 strace -o "trace$count" -e trace=%file -s 4096 \
			optop --iterations=$count --delay=0.1 --window=600 >snapshots
	done
	[ "$(grep -c ' inner$' snapshots)" = 9 ]
	[ "$(grep -c 2Jers trace9)" = "$(grep -c 2Jers trace1)" ]
	grep -q 2Jers trace1
}

@test "snapshots end quietly with their reader, and with an error with the daemon" {
	start_daemon
	optop --delay=0.1 2>errors | head -n 1 | grep samples
	[ ! -s errors ]

	spawn optop --delay=0.1 >snapshots 2>errors
	local pid=$! status=0
	wait_for test -s snapshots
	opcontrol --shutdown
	wait "$pid" || status=$?
	[ "$status" = 1 ]
	grep 'no daemon is running' errors
}

is_empty() { [[ -z $(ls -A "$1") ]]; }

@test "without a daemon optop records for itself, shows callers, and leaves nothing behind" {
	require_system_wide
	require_command tmux
	build_workload layers.c layers -fno-omit-frame-pointer
	spawn ./layers 600000
	mkdir scratch
	export TMPDIR=$PWD/scratch
	open_optop
	await ' layers$'
	press / layers Enter Enter
	await ' inner$'
	press / inner Enter Enter
	await '^layers > inner > callers$'
	await 'layers +(outer|main)$'
	press q
	await '^status 0$'
	is_empty scratch

	optop --iterations=1 --by=process,thread >snapshot 2>errors
	grep -E '% +CPUs +thread$|% +thread$' snapshot
	grep -x "No daemon is running in $SESSION, so optop records for itself." errors
	spawn optop >snapshots
	wait_for test -s snapshots
	daemon=$(cat scratch/*/lock)
	kill -KILL "$!"
	wait_for is_empty scratch
	wait_for test ! -e "/proc/$daemon/fd/0"
	[[ ! -e $SESSION ]]
}

@test "optop explains bad options, and a recording that cannot start" {
	echo VMLINUX=/missing >>"$HOME/.oprofile/daemonrc"
	mkdir scratch
	TMPDIR=$PWD/scratch run -1 optop
	[[ $output == *'oprofiled error: '*/missing*'optop error: no daemon is running, and '* ]]
	is_empty scratch
	for option in --delay=0 --delay=nan --window=1x --window= --iterations=0 --iterations=-1; do
		run -1 optop "$option"
		[[ $output == "optop error: $option: give "* ]]
	done
	run -1 optop image:vmlinux
	[[ $output == *'unexpected "image:vmlinux"'* ]]
}

@test "the unnamed code of a stripped program is split into functions" {
	require_system_wide
	build_workload layers.c full
	strip -o layers full
	opcontrol --start --event=TIMER:1000000 --image="$PWD/layers"
	spawn ./layers 600000
	wait_for snapshot_has_more_than 100
	optop --iterations=1 --window=600 --by=function |
		grep -E " layers\+0x$(nm full | sed -n 's/^0*\(.*\) . inner$/\1/p')$"
}
