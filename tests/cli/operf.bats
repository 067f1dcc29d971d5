#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# operf's command line, its profiles, its exit status and its signals.
# shellcheck disable=SC2154 # run sets stderr.

load common
load operf

@test "operf says when it starts and ends, and leaves stdout to the command" {
	require_perf
	run -0 --separate-stderr operf -e TIMER:100000 echo -n --help
	[[ $output == --help ]]
	[[ $stderr == *$'operf: Profiler started\n\nProfiling done.' ]]
	[[ $(stat -c %a oprofile_data/samples/current) == 700 ]]
}

@test "operf exits with the command's status" {
	require_perf
	run -7 record sh -c 'exit 7'
	run -137 record sh -c 'kill -KILL $$'
	run -7 bash -c 'trap "" CHLD; exec operf sh -c "exit 7"'
}

@test "the command inherits nothing of operf's" {
	local look='grep "^Sig[BI]" /proc/self/status; ulimit -n; ls /proc/self/fd'

	require_perf
	ulimit -Sn 200
	sh -c "$look" >alone
	record sh -c "$look" >profiled
	diff alone profiled
}

@test "the current profile becomes the previous one, unless with --append" {
	require_perf
	record "$SHARES" 30
	first=$(samples_in sixty)
	record --append --lazy-conversion "$SHARES" 30
	both=$(samples_in sixty)
	((first > 0 && both > first))
	[[ ! -e $SESSION/samples/previous ]]
	record true
	(($(samples_in sixty) == 0 && $(samples_in sixty session:previous) == both))
}

@test "bad input gets one message, and leaves the profiles as they were" {
	require_perf
	record "$SHARES" 10
	record "$SHARES" 10
	before=$(find "$SESSION/samples" -type f -exec cksum {} +)
	touch plain

	while IFS='|' read -r code words message; do
		read -ra arguments <<<"$words"
		run "-$code" record "${arguments[@]}"
		[[ $(grep -c '^operf error: ' <<<"$output") == 1 && ${lines[-1]} == *"$message"* ]]
		[[ $(find "$SESSION/samples" -type f -exec cksum {} +) == "$before" ]]
	done <<-'END'
		1||give a command, --pid or --system-wide
		1|--calgraph touch ran|did you mean --callgraph?
		1|--pid=12x|is not a process id
		1|--pid=, touch ran|is not a process id
		1|--duration=0 touch ran|is not a time
		1|-F 0 touch ran|is not a number from 1
		1|-F 99 -e TIMER:100000 touch ran|leave it out
		1|--stack-size=1M touch ran|512 bytes to 64K
		1|--stack-size=8K --unwind=fp touch ran|copies no stack
		1|-e WAIT touch ran|record it with --wait
		1|--pid=1 -s|--pid does not go with --system-wide
		1|--pid=2147483647|there is no process 2147483647
		1|-e PAGE_FAULT:1000 touch ran|PAGE_FAULTS
		1|-e TIMER:1 touch ran|TIMER
		1|--unwind=lbr touch ran|dwarf
		1|--vmlinux=missing touch ran|missing
		1|--passive-domains=1 touch ran|--passive-domains
		127|./missing|cannot run ./missing
		126|./plain|cannot run ./plain
	END
	[[ ! -e ran ]]
}

@test "a second operf in one session directory is refused, and the first goes on" {
	require_perf
	record_in_background sleep 600
	run -1 record true
	[[ $output == *"$OPERF"* ]]
	kill -TERM "$OPERF"
	wait "$OPERF" || true
	grep -q 'Profiling done' messages
}

@test "a signal is passed on to the command, and the profile is kept" {
	require_perf
	for signal in INT:143 TERM:143 HUP:129; do
		rm -f burnt
		record_in_background sh -c '"$0" 20; touch burnt; exec sleep 600' "$SHARES"
		wait_for test -e burnt
		kill "-${signal%:*}" "$OPERF"
		code=0
		wait "$OPERF" || code=$?
		# A background job ignores SIGINT, so the command gets SIGTERM for it.
		((code == ${signal#*:} && $(samples_in sixty) > 0))
	done
}

@test "a second signal ends the recording of a command that survives the first" {
	require_perf
	record_in_background sh -c 'trap "touch told" TERM; echo $$ >pid; while :; do sleep 0.1; done'
	wait_for test -s pid
	SPAWNED+=("$(<pid)")
	kill -TERM "$OPERF"
	wait_for test -e told
	kill -TERM "$OPERF"
	wait "$OPERF" || (($? == 143))
	grep -q 'Profiling done' messages
}

@test "--system-wide runs until SIGINT, and sees other processes" {
	require_system_wide
	record_in_background --system-wide
	"$SHARES" 100
	end_recording
	[[ $(<prompt) == "operf: Press Ctl-c or 'kill -SIGINT $OPERF' to stop profiling" ]]
	(($(samples_in sixty "image:$SHARES") > 0))
	expect_every_sample_accounted_for
}

@test "--pid samples every thread that exists, and ends with the process" {
	require_perf
	mkfifo go
	spawn "$SHARES" 50 12 go >ready
	wait_for test -s ready
	# 13 threads need 26 descriptors for each CPU.
	ulimit -Sn 24
	record_in_background --pid="$!" --separate-thread
	: >go
	wait "$OPERF"
	run -0 opreport --session-dir="$SESSION" -l "image:$SHARES"
	# Each thread has a column: a count and a percentage.
	(($(awk '$NF == "sixty" { for (i = 1; i < NF; i += 2) n += $i + 0 > 0; print n }' <<<"$output") == 12))
}

@test "without root, operf samples the user's own command or names the sysctl" {
	require_root
	require_command setpriv
	paranoid=$(</proc/sys/kernel/perf_event_paranoid)
	# The folders above ours are private, so that user gets one elsewhere.
	cp "$SHARES" "$(command -v operf)" .
	place=$(mktemp -d /tmp/domprof-test.XXXXXX)
	mv shares operf "$place"
	chown -R 65534 "$place"
	as_user() {
		(ulimit -l 0 && cd "$place" && setpriv --reuid=65534 --regid=65534 --clear-groups ./operf "$@")
	}

	run as_user -s true
	whole=$status:$output
	run as_user --pid=$$
	foreign=$status:$output
	run as_user -g ./shares 50
	count=$(SESSION=$place/oprofile_data samples_in sixty)
	rm -r "$place"

	((paranoid <= 0)) || [[ $whole == 1:*'sysctl kernel.perf_event_paranoid=0'* ]]
	[[ $foreign == 1:*'run as root'* ]]
	if ((paranoid > 2 && status)); then
		[[ $output == *'sysctl kernel.perf_event_paranoid=2'* ]]
	else
		((status == 0 && count > 0))
		((paranoid < 2)) || [[ $output == *'Sampling user space only'* ]]
	fi
}

@test "a profile that cannot be written is status 4" {
	require_perf
	run -4 bash -c 'ulimit -f 0; exec operf -d "$0" "$1" 20' "$SESSION" "$SHARES"
	[[ $output == *'File too large'* ]]
}
