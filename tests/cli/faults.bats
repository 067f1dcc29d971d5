#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# The daemon under kills, signals, races, a full disk and other users.
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets $stderr, and each test has its own $SESSION

load common
load daemon

is_stopped() { [[ $(cut -d' ' -f3 "/proc/$1/stat") == T ]]; }

# Fails if a report finds anything wrong with the store.
assert_intact() {
	opreport --session-dir="$SESSION" image:"$TOP_BUILDDIR/bin/*" 2>warnings >/dev/null || grep 'no sample files' warnings
	run -1 grep -iE 'damaged|corrupt|checksum' warnings
}

# The moments are random, and no outcome depends on them.
pause_randomly() { sleep "0.0$((RANDOM % $1))$((RANDOM % 10))"; }

@test "after 100 kills, all that was dumped is there and no start needs a clean-up" {
	stored=0 checked=0
	for ((round = 0; round < 100; round++)); do
		dumped=0
		if ((round % 4 == 0)); then
			# While it starts.
			oprofiled --foreground --start 2>/dev/null 3>&- &
			pause_randomly 3
			kill -KILL $!
			wait $! || true
		else
			opcontrol --start &>started || { cat started && false; }
			pid=$(daemon_pid)
			dumped=$(in_status stored)
			opcontrol --dump
			# While it samples, or writes the next dump.
			opcontrol --dump 2>/dev/null 3>&- &
			pause_randomly 2
			kill -KILL "$pid"
			wait $! || true
		fi
		now=$(on_disk stored)
		echo "round $round: $stored + $dumped <= $now"
		((now >= stored + dumped))
		stored=$now checked=$((checked + dumped))
		# A small profile keeps the rounds quick.
		if ((round % 10 == 5)); then
			opcontrol --reset
			stored=0
		fi
	done
	((checked > 0))
	# With no time for the kernel to finish with the killed one.
	opcontrol --start
	kill -KILL "$(daemon_pid)"
	run -0 opcontrol --start
	[[ $output == *'Detected stale lock file. Removing.'* ]]
	opcontrol --shutdown
	(($(on_disk taken) == $(on_disk stored) + $(on_disk lost) + $(on_disk discarded)))
}

has_stored() { (($(on_disk stored) >= $1)); }

@test "samples reach the disk without a dump, so a kill loses only the open slice" {
	opcontrol --start --event=PAGE_FAULTS:1
	await_samples
	counted=$(in_status stored)
	wait_for eval 'sleep 0.5; has_stored "$counted"'
	kill -KILL "$(daemon_pid)"
	has_stored "$counted"
}

@test "--dump fails if the sync does" {
	require_command strace
	strace -o /dev/null true || skip "tracing is not permitted"
	# LeakSanitizer does not work under a tracer.
	ASAN_OPTIONS=detect_leaks=0 spawn strace -f -o calls -e trace=fdatasync \
		-P "$(realpath -m "$SESSION")/samples/current/00000001.seg" \
		-e inject=fdatasync:error=EIO:when=2 oprofiled --foreground --start -e PAGE_FAULTS:1
	wait_for eval '[[ $(state) == "Daemon running" ]]'
	await_samples
	opcontrol --dump
	await_samples
	run -1 opcontrol --dump
	[[ $output == *'Input/output error'* ]]
	opcontrol --shutdown
	wait $!
}

# Puts the session on a disk of 4 MiB, which is $disk.
use_small_disk() {
	mkdir disk
	unshare -m mount -t tmpfs none disk || skip "cannot mount in a private namespace"
	spawn unshare -m sh -c 'mount -t tmpfs -o size=4m,mode=755 none disk && : >disk/up && exec sleep 600'
	disk=/proc/$!/root$PWD/disk
	wait_for test -e "$disk/up"
	SESSION=$disk/session
}

@test "copies of binaries leave the disk's last room to samples" {
	use_small_disk
	cp "$(command -v bash)" build
	run -0 operf --session-dir="$SESSION" ./build -c 'while ((SECONDS < 2)); do :; done'
	[[ $output == *"no copy of $PWD/build"*'under 8 MiB for samples'* ]]
	[[ ! -e $SESSION/samples/current/binaries ]]
	(($(on_disk stored) > 0 && $(on_disk lost-write) == 0))
}

@test "a full disk loses only the samples of its time, counts them, and recording resumes" {
	use_small_disk
	opcontrol --start --session-dir="$SESSION" --event=TIMER:100000 --callgraph=16
	await_samples
	opcontrol --dump
	before=$(on_disk stored)

	run -1 cp /dev/zero "$disk/filler"
	# The last page of the segment may still have room.
	wait_for eval 'await_samples; ! opcontrol --dump 2>refusal'
	grep 'No space left on device' refusal
	# On a busy machine a ring may overflow too, which is another loss.
	lost=$(opcontrol --status | sed -n 's/^ *\([0-9]*\) samples lost: .*writ.*/\1/p')
	((lost > 0 && lost <= $(in_status lost)))
	kept=$(on_disk stored)
	((kept >= before))
	assert_intact

	rm "$disk/filler"
	await_samples
	opcontrol --stop
	(($(on_disk stored) > kept && $(on_disk lost-write) >= lost))
	(($(on_disk taken) == $(in_status taken) && $(on_disk stored) == $(in_status stored)))
	assert_intact
	grep -i 'lost' warnings
}

# repeat COUNT COMMAND...: the word ROUND stands for the round's number.
repeat() {
	local round

	for ((round = 0; round < $1; round++)); do
		local words=("${@:2}")
		"${words[@]//ROUND/$round}" || return
	done
}

# A report may find the profile empty, and nothing worse.
report() {
	local messages

	messages=$(opreport --session-dir="$SESSION" image:"$TOP_BUILDDIR/bin/*" 2>&1 >/dev/null) ||
		[[ $messages == *[Nn]'o sample'* ]] || { echo "$messages" && return 1; }
	[[ $messages != *damaged* ]] || { echo "$messages" && return 1; }
}

# race 'COMMAND'...: runs them at once, and fails if one does.
race() {
	local command pid pids=()

	for command; do
		eval "$command" 3>&- &
		pids+=("$!")
	done
	for pid in "${pids[@]}"; do
		wait "$pid"
	done
}

fault_then_pause() {
	./touch-pages 500 && pause_randomly 4
}

@test "saves that race dumps and reports lose and repeat no sample" {
	build_workload touch-pages.c touch-pages
	opcontrol --start --event=PAGE_FAULTS:1:0:0:1 --cpu-buffer-size=200000
	race 'repeat 6 opcontrol --save=aROUND' 'repeat 6 opcontrol --save=bROUND' \
		'repeat 12 opcontrol --dump' 'repeat 6 report' 'repeat 20 fault_then_pause'
	opcontrol --shutdown
	profiles=$(find "$SESSION/samples" -mindepth 1 -maxdepth 1 -type d -printf '%f,')
	total=$(opreport --session-dir="$SESSION" -l "session:${profiles%,}" "$PWD/touch-pages" |
		awk '$NF == "main" { print $1 }')
	echo "$total faults in $profiles"
	# Each run may also fault once on main's code and once on its stack.
	((total >= 20 * 500 && total <= 20 * 502))
}

@test "resets, saves, reports, starts and shutdowns may all race" {
	race 'repeat 8 opcontrol --reset' 'repeat 8 opcontrol --save=sROUND' 'repeat 8 opcontrol --start' \
		'repeat 4 opcontrol --shutdown' 'repeat 8 opcontrol --status' 'repeat 8 report'
	sample_then --shutdown
	assert_intact
}

@test "starts at the same time give one daemon, and settings at the same time are all kept" {
	race 'opcontrol --start' 'opcontrol --start' 'opcontrol --start' 'opcontrol --start' >said
	(($(grep -c 'Daemon started' said) == 1 && $(grep -c 'Profiler running' said) == 4))
	opcontrol --shutdown
	race 'opcontrol -c 3' 'opcontrol -p cpu' 'opcontrol --max-age=1d' 'opcontrol --no-vmlinux'
	(($(grep -cx -e CALLGRAPH=3 -e SEPARATE_CPU=1 -e MAX_AGE=1d -e VMLINUX=none "$RC") == 4))
}

@test "a stale lock with another process's pid harms no one" {
	spawn sleep 600
	bystander=$!
	mkdir "$SESSION"
	echo "$bystander" >"$SESSION/lock"
	[[ $(state) == 'Daemon not running' && $(opcontrol --shutdown 2>&1) == 'Daemon not running' ]]
	run -0 --separate-stderr opcontrol --start
	[[ $stderr == *'Detected stale lock file. Removing.'* && $(daemon_pid) != "$bystander" ]]
	opcontrol --shutdown
	run -1 has_ended "$bystander"
}

@test "a daemon ends when its session directory is removed, paused or not" {
	for start in --start --verbose; do
		spawn oprofiled --foreground "$start" 2>console
		pid=$!
		wait_for eval '[[ $(state) != "Daemon not running" ]]'
		rm -r "$SESSION"
		wait_for has_ended "$pid"
		wait "$pid"
		grep 'was removed, so the daemon ends' console
		[[ ! -e $SESSION ]]
	done
}

@test "a daemon that loses its lock or socket stores its samples, and spares its successor's files" {
	for file in control lock; do
		opcontrol --reset
		spawn oprofiled --foreground --start
		pid=$!
		wait_for eval '[[ $(state) == "Daemon running" ]]'
		await_samples
		counted=$(in_status stored)
		rm "$SESSION/$file"
		[[ $file == control ]] || oprofiled 3>&-
		wait_for has_ended "$pid"
		has_stored "$counted"
	done
	[[ $(opcontrol --status | head -1) == "Daemon paused: pid $(daemon_pid)" ]]
}

@test "recording goes on after samples/ is removed" {
	sample_then --stop
	for action in --init --reset; do
		rm -r "$SESSION/samples"
		opcontrol "$action"
		sample_then --stop
		(($(on_disk stored) > 0 && $(on_disk lost-write) == 0))
		[[ $(stat -c %a "$SESSION/samples") == 700 ]]
	done
}

# beside_mark MARK ACTION: runs it with /run/MARK in a /run of its own, and ./fake as oprofiled.
beside_mark() {
	# shellcheck disable=SC2016
	unshare -m sh -c 'mount -t tmpfs none /run && : >"/run/$1" && exec "$2" --daemon=./fake "$3"' \
		sh "$1" "$TOP_BUILDDIR/bin/opcontrol-helper" "$2"
}

@test "Xen is recovered beside a running daemon, but only after a mark and never under perf" {
	unshare -m mount -t tmpfs none /run || skip "cannot mount in a private namespace"
	printf '#!/bin/sh\necho "$*" >>calls\ntest ! -e broken\n' >fake
	chmod +x fake
	opcontrol --start
	beside_mark domprof-xenoprof.used --status
	# In a HOME of its own, so that the tear-down still forces perf.
	mkdir -p auto/.oprofile
	grep -v ^SOURCE= "$RC" >auto/.oprofile/daemonrc
	local HOME=$PWD/auto
	beside_mark other --status
	[[ ! -e calls ]]

	for action in --status --dump --stop --start; do
		beside_mark domprof-xenoprof.used $action
	done
	beside_mark domprof-xenoprof.invited --status
	(($(grep -cx -e --recover calls) == 5))
	touch broken
	run -1 beside_mark domprof-xenoprof.used --shutdown
	[[ $output == *'Killing daemon.' ]]
}

@test "SIGHUP dumps, and SIGTERM and SIGINT end the daemon with its samples stored" {
	for signal in TERM INT; do
		opcontrol --reset
		spawn oprofiled --foreground --start 2>console
		pid=$!
		wait_for eval '[[ $(state) == "Daemon running" ]]'
		await_samples
		counted=$(in_status stored)
		kill -HUP "$pid"
		[[ $(state) == 'Daemon running' ]]
		has_stored "$counted"

		await_samples
		counted=$(in_status stored)
		kill -"$signal" "$pid"
		wait "$pid"
		has_stored "$counted"
		[[ $(ls "$SESSION") == samples ]]
		grep "SIG$signal" "$SESSION/samples/oprofiled.log"
	done
}

@test "commands wait for a stopped daemon, which then goes on" {
	opcontrol --start --event=TIMER:100000
	pid=$(daemon_pid)
	kill -STOP "$pid"
	wait_for is_stopped "$pid"
	run opcontrol --status
	spawn opcontrol --dump 2>waiting
	wait_for grep -q "waiting for kill -CONT $pid" waiting || true
	kill -CONT "$pid"
	[[ $status == 1 && $output == *"the daemon is stopped; continue it with kill -CONT $pid" ]]
	grep "waiting for kill -CONT $pid" waiting
	wait $!
	await_samples
	opcontrol --stop
	(($(on_disk taken) == $(on_disk stored) + $(on_disk lost) + $(on_disk discarded)))
	(($(on_disk stored) == $(in_status stored)))
}

# Puts the programs and the session where others can reach them.
go_public() {
	require_command setpriv
	PUBLIC=$(mktemp -d /tmp/domprof-test.XXXXXX)
	chmod 755 "$PUBLIC"
	cp "$TOP_BUILDDIR"/bin/{opcontrol,opcontrol-helper,ophelp,opreport} "$PUBLIC"
	SESSION=$PUBLIC/session
	as 65534 ophelp -r || skip "cannot become another user"
}

# as GROUP PROGRAM ARGUMENT...: runs it as the user nobody.
as() {
	(cd / && HOME=$PUBLIC setpriv --reuid=65534 --regid="$1" --clear-groups "$PUBLIC/$2" "${@:3}")
}

@test "another user can never control the daemon, and reads only through --session-group" {
	go_public
	sample_then --dump --session-dir="$SESSION"
	run -1 as 65534 opreport --session-dir="$SESSION"
	[[ $output == *'Permission denied'* ]]
	for action in --start --stop --reset --status --callgraph=1; do
		run -1 as 65534 opcontrol --session-dir="$SESSION" $action
		[[ $output == *'normal users are limited to'*'run as root'* ]]
	done
	as 65534 opcontrol --list-events | grep TIMER

	opcontrol --shutdown
	(umask 077 && sample_then --dump --session-group=65534)
	as 65534 opreport --session-dir="$SESSION" | grep -E '^ +[0-9]+ +[0-9.]+ '
	run -1 as 65533 opreport --session-dir="$SESSION"
	run -1 as 65534 opcontrol --session-dir="$SESSION" --dump
	[[ $output == *"Permission denied; only the daemon's owner may control it" ]]
	[[ -z $(find "$SESSION" ! -type l -perm /022) && $(state) == 'Daemon running' ]]

	opcontrol --shutdown
	opcontrol --start --session-group=none
	run -1 as 65534 opreport --session-dir="$SESSION"
}

@test "root refuses a session directory that others can write to" {
	mkdir -m 777 "$SESSION"
	for action in --start --reset --save=x; do
		refused '*other users can write to*chmod go-w*' $action
	done
	chmod 755 "$SESSION"
	chown 65534 "$SESSION"
	refused '*belongs to another user*' --start
	[[ -z $(ls -A "$SESSION") ]]
}

# Dumps, and tells whether the log shows a drop.
has_dropped() {
	await_samples && opcontrol --dump && grep -qi 'dropped' "$SESSION/samples/oprofiled.log"
}

# check_bound SETTING: the bound drops parts of the current profile only, and says so.
check_bound() {
	sample_then --shutdown --event=TIMER:100000 --callgraph=16
	opcontrol --save=kept
	saved=$(cksum "$SESSION"/samples/kept/*.seg)
	opcontrol --start "$1"
	wait_for has_dropped
	opcontrol --stop
	(($(on_disk stored) > 0 && $(on_disk stored) < $(in_status stored)))
	assert_intact
	grep -i 'dropped' warnings
	[[ $(cksum "$SESSION"/samples/kept/*.seg) == "$saved" ]]
}

@test "--max-size drops the oldest segments of the current profile only" {
	check_bound --max-size=64K
	# The segment being written is never dropped.
	(($(find "$SESSION/samples/current" -name '*.seg' | sort | head -n -1 | xargs -r cat | wc -c) <= 65536))
}

@test "--max-age drops the oldest segments of the current profile only" {
	check_bound --max-age=1s
}

@test "a full log is replaced" {
	log=$SESSION/samples/oprofiled.log
	opcontrol --start-daemon
	truncate -s 1M "$log"
	opcontrol --start
	[[ $(stat -c %s "$log.old") == 1048576 && $(<"$log") == *'sampling started' ]]
}
