#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Older history is merged. The past is made up by tests/bench/history.c.

load common
load daemon

HOUR=3600
DAY=$((24 * HOUR))

# past NAME=NUMBER...: appends to the profile, and leaves the time at which that ends in END.
past() {
	END=$("$TOP_BUILDDIR/tests/bench/history" "$SESSION" rate=5 "$@" "$(realpath "$BASH")")
	END=${END##*@}
}

report() { opreport --session-dir="$SESSION" "$@"; }

totals() { report --by=domain,process,function domain:host "$@" 2>/dev/null | grep -v '^CPU'; }

segments() { (cd "$SESSION/samples/current" && echo *.seg); }

checksums() { (cd "$SESSION/samples/$1" && cksum -- "${@:2}"); }

has_merged_first() { [[ ! -e $SESSION/samples/current/00000001.seg ]]; }

@test "the daemon merges what it finds, and the totals stay" {
	past seconds=$((2 * HOUR)) ago=$((2 * DAY)) merge=0
	totals >before
	sample_then --dump
	wait_for test -e "$SESSION/samples/current/00000001-00000001-86400s.seg"
	opcontrol --shutdown
	has_merged_first
	totals | diff before -
	(($(wc -l <before) > 100))
	run ! grep -i 'merge' "$SESSION/samples/oprofiled.log"
}

@test "--keep-detail turns merging off, and is remembered" {
	past seconds=$((2 * HOUR)) ago=$((2 * DAY)) merge=0
	opcontrol --keep-detail
	grep -x KEEP_DETAIL=1 "$RC"
	[[ $(opcontrol --status) == *'Older history: not merged'* ]]
	opcontrol --start
	for _ in 1 2 3; do
		await_samples
		opcontrol --dump
	done
	opcontrol --shutdown
	[[ $(segments) == '00000001.seg 00000002.seg' ]]
	sample_then --dump --keep-detail=no
	wait_for has_merged_first
}

@test "operf --append merges nothing" {
	past seconds=$HOUR ago=$((2 * DAY)) merge=0
	operf --session-dir="$SESSION" --append sleep 0.5
	[[ $(segments) == '00000001.seg 00000002.seg' ]]
}

@test "format 1 and saved profiles are never rewritten" {
	past seconds=$HOUR ago=$((5 * DAY)) merge=0
	opcontrol --save=kept
	kept=$(checksums kept 00000001.seg)
	mkdir "$SESSION/samples/current"
	cp "$BATS_TEST_DIRNAME"/data/format-1/samples/current/00000001.seg "$SESSION/samples/current"
	old=$(checksums current 00000001.seg)
	past seconds=$HOUR ago=$((5 * DAY)) merge=0
	sample_then --dump
	wait_for test ! -e "$SESSION/samples/current/00000002.seg"
	opcontrol --shutdown
	[[ $(checksums current 00000001.seg) == "$old" && $(checksums kept 00000001.seg) == "$kept" ]]
	[[ $(ls "$SESSION/samples/kept") == 00000001.seg && $(segments) != *00000001-* ]]
}

@test "--save stops the merging, and the saved profile is whole and stays as it is" {
	past seconds=$((2 * HOUR)) ago=$((2 * DAY)) merge=0 rate=300
	totals >before
	sample_then --dump
	opcontrol --save=kept
	ls -Al --full-time "$SESSION/samples/kept" >saved
	await_samples
	opcontrol --shutdown
	# shellcheck disable=SC2012 # The names are ours.
	ls -Al --full-time "$SESSION/samples/kept" | diff saved -
	run ! grep draft saved
	totals session:kept | diff before -
}

# killed_at CALL N: merges a copy of ./original, and is killed at the Nth such call of a thread.
killed_at() {
	rm -rf "$SESSION"
	cp -r original "$SESSION"
	! ASAN_OPTIONS=detect_leaks=0 strace -f -o /dev/null -e "trace=$1" -e "inject=$1:signal=KILL:when=$2" \
		"$TOP_BUILDDIR/tests/bench/history" "$SESSION" seconds=10 rate=0 "$(realpath "$BASH")" >/dev/null
}

@test "a kill at any step of merging loses nothing and counts nothing twice" {
	require_command strace
	strace -o /dev/null true || skip "tracing is not permitted"
	past seconds=1200 ago=$((20 * DAY)) rate=1
	totals >before
	mv "$SESSION" original
	for call in write fsync '/^renameat' unlinkat; do
		for ((n = 1; ; n++)); do
			killed_at "$call" "$n" 2>/dev/null || break
			totals | diff before -
			past seconds=10 rate=0
			totals | diff before -
			[[ $(segments) != *-3600s.seg* && ! -e $SESSION/samples/current/.draft-merged ]]
			has_merged_first
		done
		echo "killed at $((n - 1)) calls of $call"
		((n > 4))
	done
}

@test "reports still tell of a recorder that was killed" {
	past seconds=600 ago=$((2 * DAY)) merge=0
	truncate -s -1 "$SESSION/samples/current/00000001.seg"
	past seconds=10
	has_merged_first
	report 2>&1 >/dev/null | grep 'a recorder was killed or out of room after'
}

@test "time: is exact while the finer slices are kept, and then says what it read" {
	past seconds=$((3 * HOUR))
	[[ $(on_disk stored "time:@$((END - 10000))..@$((END - 2777))") == $((5 * (10000 - 2777))) ]]
	mv "$SESSION" recent

	past seconds=$HOUR ago=$((2 * DAY))
	from=$((END / 600 * 600 - 1100))
	past seconds=10
	run -0 report "time:@$from..@$((from + 60))"
	[[ $output == *'time: read '*', since older history is merged into slices of up to 10m;'* ]]
	[[ $(on_disk stored "time:@$from..@$((from + 60))") == $((5 * 600)) ]]
}

@test "outputs say what merging took, and only where it shows" {
	past seconds=1800 ago=$((2 * DAY)) rate=200 depth=16
	past seconds=10 rate=0
	report -l 2>messages >/dev/null
	run ! grep merged messages
	report --format=folded 2>messages >folded
	grep -qF ';[merged];' folded
	awk '{ sum += $NF } END { exit sum != 1800 * 200 }' folded
	grep -F '[merged] stands for the callers of rare stacks' messages
	report --by=pid 2>messages | grep -F '(unknown)'
	grep "only a program's busiest pids" messages
	[[ $(report --format=html | page_document | jq .step_s) == 600 ]]
}

@test "an archive has merged history, whole or selected" {
	past seconds=$HOUR ago=$((2 * DAY))
	past seconds=10 rate=0
	totals >before
	oparchive --session-dir="$SESSION" -o whole
	oparchive --session-dir="$SESSION" -o selected domain:host
	for archive in whole selected; do
		opreport "archive:$PWD/$archive" --by=domain,process,function 2>/dev/null | grep -v '^CPU' | diff before -
	done
}

# scripted AGO <SCRIPT: as make-profile.c describes, with times in seconds from the start of an hour.
scripted() {
	awk -v base=$((($(date +%s) - $1) / HOUR * HOUR)) '$1 == "slice" { $2 += base; $3 += base } { print }' |
		"$TOP_BUILDDIR/tests/cli/make-profile" "$SESSION"
}

@test "dom0's samples are held against Xen's account of their own slice, merged or not" {
	scripted $((2 * DAY)) <<-EOF
		setup unfiltered=1
		event TIMER 1000000 ns
		image a file path=/gone/a
		domain 0 dom0 pv cpu-ms=5000
		5000 a:quiet
		slice 0 10
		domain 0 dom0 pv cpu-ms=2000
		8000 a:contended
		slice 10 20
		domain 0 dom0 pv
		9000 a:unaccounted
		slice 20 30
	EOF
	report -n --by=function domain:dom0 >before
	grep -E '^2000 .* contended' before
	past seconds=10 rate=0
	has_merged_first
	report -n --by=function domain:dom0 | diff before -
	[[ $(on_disk stored) == 22000 ]]
}

@test "an archive has the binaries that only its finer slices need" {
	cp /bin/true rare
	{
		printf '%s\n' 'event TIMER 1000000 ns' 'domain 0 host native' 'image a file path=/gone/a' \
			"image rare file path=$PWD/rare" '1 a@0;rare@0;a@1;a@2'
		awk 'BEGIN { for (i = 3; i < 40000; i++) print "1 a@0;a@" i ";a@1;a@2" }'
		printf '%s\n' 'slice 0 10' '1 a@0' 'slice 20000 20010'
	} | scripted $((10 * HOUR))
	past seconds=10 rate=0
	report --format=folded 2>/dev/null >folded
	run ! grep rare folded
	oparchive --session-dir="$SESSION" -o archive
	[[ -e archive$PWD/rare ]]
}
