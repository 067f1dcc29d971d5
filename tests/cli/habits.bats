#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# What perf's users type, and what the tools say when that goes wrong.
# shellcheck disable=SC2154 # run sets stderr.

load common
load operf

report() { opreport --session-dir="$SESSION" "$@"; }

# event FIELD: of the profile's first event.
event() { report --format=json | jq -r ".profile.events[0].$1"; }

start_spender() {
	build_workload spender.c "$1" -DWORK="in_$1"
	spawn "./$1" 600
}

@test "--pid takes several processes, and a command or --duration sets the end" {
	require_perf
	start_spender one
	start_spender two
	start_spender three
	for pids in "${SPAWNED[0]},${SPAWNED[1]}" "${SPAWNED[0]} ${SPAWNED[1]} ${SPAWNED[0]}"; do
		run -3 record -p "$pids" sh -c 'sleep 1; exit 3'
		[[ $(report --by=process -n | awk '{ print $NF }' | sort | xargs) == 'one two' ]]
	done
	run -0 --separate-stderr record -p "${SPAWNED[2]}" --duration=500ms
	[[ -z $output ]]
	(($(samples_in in_three) > 0 && $(report --format=json | jq .profile.sampled_ns) >= 500000000))
	run -1 record -p "${SPAWNED[0]},2147483647"
	[[ $output == *'there is no process 2147483647'* ]]
}

@test "a recording of several processes ends with the last, and --duration ends a command" {
	require_perf
	start_spender one
	start_spender two
	record_in_background -p "${SPAWNED[0]},${SPAWNED[1]}"
	kill "${SPAWNED[0]}"
	wait_for test -d "$SESSION/samples/current"
	kill -0 "$OPERF"
	kill "${SPAWNED[1]}"
	wait "$OPERF"
	record --duration=1 sh -c 'trap "touch ended; exit" TERM; while :; do sleep 0.1; done' 3>&-
	wait_for test -e ended
}

@test "-F, perf's names and events without a count set the period" {
	require_perf
	while IFS='|' read -r words name period; do
		read -ra arguments <<<"$words"
		record "${arguments[@]}" "$SHARES" 50
		[[ $(event name) == "$name" && $(event period) == "$period" ]]
	done <<-'END'
		-F 99 -e cpu-clock|TIMER|10101010
		-e task-clock -F 500|TIMER|2000000
		-e TIMER|TIMER|100000
		-e TIMER -g|TIMER|1000000
		-e TIMER -g --unwind=fp|TIMER|100000
		-e page-faults|PAGE_FAULTS|1
	END
	report -l event:page-faults
	record -e cycles:u -F 250 "$SHARES" 50
	[[ $(event kernel) == false && ($(event name) == CPU_CLK_UNHALTED || $(event period) == 4000000) ]]
}

@test "a default run and its report say no more than scripts read" {
	require_system_wide
	run -0 --separate-stderr operf "$SHARES" 100
	[[ $stderr == $'operf: Profiler started\n\nProfiling done.' ]]
	run -0 --separate-stderr opreport -l mode:user
	[[ $stderr == "Using $PWD/oprofile_data/samples/ for samples directory." ]]
}

@test "session: takes a session folder, or the folder that has operf's" {
	require_perf
	mkdir old
	(cd old && operf "$SHARES" 20)
	operf --session-dir=new --max-size=10M "$SHARES" 40
	for name in new ./new "$PWD/new" new/ new/samples/current; do
		diff <(opreport --session-dir=new -l) <(opreport -l "session:$name")
	done
	opreport --by=function '{' session:old '}' '{' session:new '}' | grep -E ' \+[0-9.]+ +sixty$'
}

@test "-g unwinds a command by tables, and a report says when stacks fall short" {
	require_perf
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	build_workload deep-frames.c deep -O2 -fomit-frame-pointer
	reaching_main() { report --by=function --total --format=csv 2>errors | awk -F, '$NF == "main" { print int($5) }'; }

	record -g ./deep 1000
	(($(reaching_main) >= 90))
	run -1 grep short errors
	record -g --unwind=fp ./deep 1000
	report -c 2>&1 >/dev/null | grep -E '^warning: [0-9]+ of [0-9]+ stacks .* fall short.* --unwind=dwarf'
	record -g ./deep 30000
	report --format=folded 2>&1 >/dev/null | grep 'fall short.* 16384 bytes .* --stack-size=64K'
	for option in --stack-size=64K --call-graph=dwarf,40000; do
		record "$option" ./deep 30000
		(($(reaching_main) >= 90))
		run -1 grep short errors
	done
}
