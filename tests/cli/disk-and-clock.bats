#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# The recorder beside a disk that hangs or fills, and a clock that leaps: see fickle-host.c.
# shellcheck disable=SC2030,SC2031 # Each test has its own RECORDER.

load common
load daemon

FAULTS=500

setup_file() {
	build_workload fickle-host.c "$BATS_FILE_TMPDIR/fickle.so" -shared -fPIC -ldl
	build_workload touch-pages.c "$BATS_FILE_TMPDIR/touch-pages"
}

# fickle PROGRAM ARGUMENT...: it replaces the shell, so call it through spawn.
fickle() {
	FICKLE=$PWD SESSION=$(realpath -m "$SESSION") LD_PRELOAD=$BATS_FILE_TMPDIR/fickle.so \
		ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0 exec "$@"
}

# start_fickle_daemon [SETTING...]: leaves its pid in RECORDER, and what it says in ./console.
start_fickle_daemon() {
	spawn fickle oprofiled --foreground --start --event=PAGE_FAULTS:1:0:0:1 \
		--cpu-buffer-size=200000 --image="$PWD/*" "$@" 2>console
	RECORDER=$!
	wait_for eval '[[ $(state) == "Daemon running" ]]'
}

# The recorder takes hold of a program's file at its first sample, until that slice ends.
holds_file() { [[ $(find "/proc/$RECORDER/fd" -lname "*/$1" 2>/dev/null) ]]; }

runs_and_is_held() { "./$1" $FAULTS && echo >>"$1.runs" && sleep 0.3 && holds_file "$1"; }

# is_drained NAME: runs a new program of that name, until the recorder has placed a sample of it.
is_drained() {
	cp "$BATS_FILE_TMPDIR/touch-pages" "$1"
	wait_for runs_and_is_held "$1"
}

# has_all_faults NAME [SPEC...]: a run may also fault once on main's code and once on its stack.
has_all_faults() {
	local count runs

	count=$(opreport --session-dir="$SESSION" -l "$PWD/$1" "${@:2}" | awk '$NF == "main" { print $1 }')
	runs=$(wc -l <"$1.runs")
	echo "$1: $count faults in $runs runs"
	((count >= runs * FAULTS && count <= runs * (FAULTS + 2)))
}

# drains_during CALL ACTION NAME: opcontrol's ACTION has to wait for CALL, and the draining does not.
drains_during() {
	local action

	rm -f hanging
	touch "hang-$1"
	spawn opcontrol "$2"
	action=$!
	wait_for test -e hanging
	is_drained "$3"
	run -1 has_ended "$action"
	rm "hang-$1"
	wait "$action"
}

@test "draining goes on while a dump waits for the disk, and the dump answers after its sync" {
	start_fickle_daemon
	drains_during write --dump unwritten
	drains_during fdatasync --dump unsynced
	opcontrol --shutdown
	has_all_faults unwritten
	has_all_faults unsynced
}

@test "draining goes on while the log, a save or a reset waits for the disk" {
	start_fickle_daemon
	opcontrol --stop
	drains_during write --start unlogged
	# After this, the next folder to be synced is that of the renamed profile.
	opcontrol --dump
	drains_during fsync --save=old unsaved
	opcontrol --dump
	has_all_faults unlogged session:old
	has_all_faults unsaved session:old,current
	drains_during fsync --reset unwanted
	opcontrol --shutdown
}

@test "slices wait in memory for a disk that hangs, and the status counts them" {
	start_fickle_daemon
	touch hang-write
	is_drained first
	wait_for test -e hanging
	is_drained second
	counted=$(in_status stored)
	rm hang-write
	opcontrol --stop
	((counted == $(on_disk stored) && counted == $(in_status stored)))
	(($(on_disk lost-write) == 0))
	has_all_faults first
	has_all_faults second
}

@test "slices are cut while a dump waits for the disk" {
	start_fickle_daemon
	touch hang-fdatasync
	spawn opcontrol --dump
	wait_for test -e hanging
	is_drained meanwhile
	# Only the end of a slice lets go of the file.
	wait_for eval '! holds_file meanwhile'
	rm hang-fdatasync
	wait $!
	opcontrol --shutdown
	has_all_faults meanwhile
}

@test "operf drains while the old profile gives way" {
	operf --source=perf --session-dir="$SESSION" true
	touch hang-fsync
	spawn fickle operf --source=perf --session-dir="$SESSION" -s -e PAGE_FAULTS:1:0:0:1 \
		--cpu-buffer-size=200000
	RECORDER=$!
	wait_for test -e hanging
	is_drained meanwhile
	rm hang-fsync
	kill -TERM "$RECORDER"
	wait "$RECORDER"
	has_all_faults meanwhile
}

# start_fickle_shell [OPTION...]: operf records a shell on one CPU, and nothing else that runs here.
start_fickle_shell() {
	local cpu

	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	mkfifo orders
	exec {ORDERS}<>orders
	spawn fickle operf --source=perf --session-dir="$SESSION" -e PAGE_FAULTS:1:0:0:1 "$@" \
		env -u LD_PRELOAD taskset -c "$cpu" sh orders 2>console {ORDERS}>&-
	RECORDER=$!
}

end_fickle_shell() {
	exec {ORDERS}>&-
	wait "$RECORDER"
	cat console
}

# shell_runs NAME TIMES: runs a new program of that name, with a rest after each time.
shell_runs() {
	cp "$BATS_FILE_TMPDIR/touch-pages" "$1"
	echo "for i in \$(seq $2); do ./$1 $FAULTS; echo >>$1.runs; sleep 0.04; done; : >$1.done" >&"$ORDERS"
	wait_for test -e "$1.done"
}

# Each 50 runs make twice the samples that the ring holds.
@test "no sample is lost while a program's file, or the profile's folder of binaries, is slow to read" {
	touch hang-pread
	start_fickle_shell
	shell_runs slow 1
	wait_for test -e hanging
	shell_runs beside-file 50

	# It is looked at when the slice ends.
	touch hang-faccessat
	rm hanging hang-pread
	wait_for test -e hanging
	shell_runs beside-folder 50
	rm hang-faccessat

	end_fickle_shell
	echo "$(on_disk lost) of $(on_disk taken) samples were lost"
	(($(on_disk lost) == 0 && $(on_disk missed-records) == 0))
	has_all_faults slow
	has_all_faults beside-file
	has_all_faults beside-folder
}

# The ring is one page, so the reserve is full once a run has been rescued some 30 times.
@test "a wait that outlasts the reserve is counted, and not blamed on the buffers" {
	[[ $(uname -r) != [45].* ]] || skip "Linux before 6.0 cannot count a loss at the very end"
	touch hang-pread
	start_fickle_shell --cpu-buffer-size=1
	shell_runs slow 1
	wait_for test -e hanging
	shell_runs beside-file 100
	rm hang-pread
	end_fickle_shell
	grep "^warning: $(on_disk lost-behind) samples lost: the recorder fell far behind; look" console
	(($(on_disk taken) >= 101 * FAULTS))
	(($(on_disk taken) == $(on_disk stored) + $(on_disk lost) + $(on_disk discarded)))
}

@test "a shutdown whose last write fails says so with status 1, and the daemon ends" {
	start_fickle_daemon
	touch full
	run -1 opcontrol --shutdown
	[[ $output == *'No space left on device; the last samples are lost'* ]]
	has_ended "$RECORDER"

	rm full
	start_fickle_daemon
	touch full
	kill -TERM "$RECORDER"
	wait "$RECORDER" || echo $? >status
	[[ $(<status) == 1 ]]
	grep 'the last samples are lost' console
}

@test "a brief leap of the clock drops no history" {
	start_fickle_daemon --max-age=7d
	is_drained before
	opcontrol --dump
	touch leap
	opcontrol --dump
	opcontrol --dump
	rm leap
	opcontrol --shutdown
	has_all_faults before

	# The same, for a daemon that starts during the leap.
	touch leap
	start_fickle_daemon --max-age=7d
	opcontrol --shutdown
	# A real leap would have moved the file's time too.
	touch -d '+30 days' "$(find "$SESSION/samples/current" -name '*.seg' | sort | tail -n 1)"
	start_fickle_daemon --max-age=7d
	opcontrol --shutdown
	has_all_faults before
}
