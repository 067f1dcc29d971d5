# SPDX-License-Identifier: GPL-3.0-or-later
# The checks of --xen-trace, which both releases of Xen get: `load trace`. They need the guests pv
# and pvh on physical CPU 0, and dom0 on the other.

start_tracing() {
	rig run "opcontrol --start --source=xen-timer --event=TIMER:10000000 --passive-domains=pv,pvh --xen-trace=${1-exits,waits}"
}

# cell COLUMN VALUE...: that column of the row of the last CSV report whose keys are those values.
cell() {
	local keys

	keys=$(IFS=,; echo "${*:2}")
	awk -F, -v column="$1" -v keys="$keys" \
		'{ rest = $0; gsub(/"/, "", rest); sub(/^[^,]*,[^,]*,[^,]*,/, "", rest) } rest == keys { print $column; found = 1 } END { if (!found) print 0 }' report
}

# The program is static, and so lies at the same addresses as the guest's shell.
cpuids_are_counted() {
	rig guest pvh pvh --disk
	rig run --in pvh 'cp /disk/bin/cpuid-loop /tmp'
	start_tracing exits
	rig run --in pvh '/tmp/cpuid-loop 60000 1'
	rig run 'opcontrol --shutdown'
	report --format=csv --by=domain,reason,process,function event:XEN_EXITS
	run ! grep -F 'under-counted' messages
	[[ $(cell 1 pvh CPUID cpuid-loop ask_the_cpu) == 60000 ]]
	grep -E '^[0-9]+,[0-9.]+,,Domain-0,"hypercall domctl",' report

	# Xen's time for them is a part of the guest's own, and far from a small one.
	local seconds
	seconds=$(cell 3 pvh CPUID cpuid-loop ask_the_cpu)
	report --domains
	is_true "$seconds <= $(domain_column pvh 5) * $(domain_column pvh 6) / 100 + 0.001"
	is_true "$(domain_column pvh 6) > 5 && $(domain_column pvh 6) < 100"
	[[ $(domain_column pv 6) == - ]]
	report --format=folded event:XEN_EXITS
	grep -x 'pvh;cpuid-loop;ask_the_cpu;CPUID_\[x\] 60000' report
}

# read_clocks GUEST: its uptime and its steal time, in seconds.
read_clocks() {
	rig run --in "$1" 'cat /proc/uptime /proc/stat' | awk 'NR == 1 { up = $1 } $1 == "cpu" { print up, $9 / 100 }'
}

# Both sides time every wait, so no chance enters. They differ in when they begin and end, which a
# steady load makes up for, and in the timer's pauses, which a guest counts as stolen.
two_guests_wait_for_each_other() {
	local guest other before=() up steal first_up first_steal stolen waited seconds

	make_busy pv pvh
	start_tracing waits
	before=("$(read_clocks pv)" "$(read_clocks pvh)")
	rig run 'sleep 10'
	for guest in pv pvh; do
		read -r first_up first_steal <<<"${before[0]}"
		read -r up steal < <(read_clocks "$guest")
		before=("${before[1]}" "100 * ($steal - $first_steal) / ($up - $first_up)")
	done
	rig run 'opcontrol --shutdown'
	seconds=$(rig run 'opreport --format=json event:XEN_WAIT 2>/dev/null' | grep -om1 '"sampled_ns":[0-9]*' | cut -d: -f2)e-9

	report --format=csv --by=domain,behind,pcpu event:XEN_WAIT
	for guest in pv pvh; do
		stolen=${before[0]} before=("${before[1]}" "$stolen")
		[[ $guest == pv ]] && other=pvh || other=pv
		waited="100 * $(cell 3 "$guest" "$other" 0) / $seconds"
		echo "# $guest waited $(awk "BEGIN { printf \"%.1f %% behind $other; its steal time was %.1f\", $waited, $stolen }") %" >&3
		is_true "($waited - $stolen) ^ 2 < 25 && ($waited - 50) ^ 2 < 25"
	done
	report --domains
	head -n 3 report | grep -q ' waited-seconds$'
	is_true "($(domain_column pv 14) / $seconds - 0.5) ^ 2 < 0.05 ^ 2"
}

forks_show_their_hypercalls() {
	start_tracing
	rig run --in pv 'i=0; while [ $((i += 1)) -le 50 ]; do /bin/true; cat /dev/null; done'
	rig run 'opcontrol --shutdown'
	report --format=csv --by=reason event:XEN_EXITS domain:pv
	# Each new process has its page tables pinned, and written to.
	(($(cell 1 'hypercall mmuext_op') + $(cell 1 'hypercall multicall') >= 50))
	(($(cell 1 'hypercall mmu_update') + $(cell 1 'hypercall update_va_mapping') >= 50))
	(($(cell 1 'page fault') >= 50))
	[[ -z $(awk -F, 'NR > 1 { printf "%s", $3 }' report) ]]
}

# trace_case FUNCTION [ARGUMENT]: runs one of those below wholly in dom0.
trace_case() {
	gcc -O1 -o "$SHARE/trace-state" "$BATS_TEST_DIRNAME/trace-state.c" -lxencall -lxenforeignmemory
	cp "$BATS_TEST_DIRNAME"/{trace,holds}.bash "$SHARE"
	rig run "bash -ec 'source /share/holds.bash; source /share/trace.bash; $*'"
}

xentrace_works() {
	rm -f trace
	xentrace -D -e 0x21000 -T 1 trace >/dev/null
	[[ -s trace ]]
}

# survives_kills COUNT: each is followed by another kind of action.
survives_kills() {
	local before kill pid sources=(xen-timer perf)
	local actions=('opcontrol --status' 'operf --source=perf true' 'opcontrol --reset' 'opcontrol --shutdown'
		'operf --system-wide --source=xen-timer --no-vmlinux true')

	before=$(/share/trace-state)
	[[ $before == 'off '* ]]
	for ((kill = 0; kill < $1; kill++)); do
		opcontrol --start --source="${sources[kill % 2]}" --event=TIMER:10000000 --no-vmlinux --xen-trace
		pid=$(</var/lib/oprofile/lock)
		sleep "0.$((RANDOM % 3))$((RANDOM % 10))"
		signal KILL "$pid"
		[[ $(/share/trace-state) == 'on 2a3000' ]]
		# Without a daemon some of these fail, though only after they have cleaned up.
		${actions[kill % ${#actions[@]}]} 2>&1 | grep -F 'Switched off the tracing'
		[[ $(/share/trace-state) == "$before" ]]
	done
	xentrace_works
}

takes_turns_with_xentrace() {
	local pid start=(opcontrol --start --source=xen-timer --event=TIMER:10000000 --no-vmlinux --xen-trace)

	rm -f trace
	xentrace -D -e 0x21000 trace >/dev/null &
	pid=$!
	poll test -s trace
	opcontrol --check --source=auto | grep '^xentrace: not usable: xentrace, '
	if "${start[@]}" 2>refusal; then return 1; fi
	grep 'cannot use --xen-trace: xentrace, .* end it first' refusal
	kill -INT $pid
	wait $pid
	opcontrol --check --source=auto | grep '^xentrace: usable: '

	"${start[@]}"
	# It is refused, but only after it has set its mask.
	if xentrace -e 0x201000 -T 1 other; then return 1; fi
	opcontrol --shutdown
	opreport --session-dir=/var/lib/oprofile --by=domain,behind 2>messages | grep ' Domain-0 '
	grep 'another program changed which events Xen traces' messages
	[[ $(/share/trace-state) == 'off 21000' ]]
	xentrace_works
}
