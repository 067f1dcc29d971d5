#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# xenoprof from dom0, with the commands of old scripts.

load xen

XEN_SYMS=/rig/xen/xen-syms

setup_file() {
	start_host
	[[ -z $RIG_SKIP ]] || return 0
	rig run 'cat /proc/kallsyms >/share/dom0.map'
	rig run --in pv 'cat /proc/kallsyms' >"$SHARE/pv.map"
}

@test "a passive HVM guest gets its three rows, and KASLR is undone" {
	# The file is from a boot without KASLR.
	rig run "opcontrol --start-daemon --passive-domains=$HVM --event=GLOBAL_POWER_EVENTS:10000000:1:1:1 \
		--vmlinux=/share/dom0.map --xen=$XEN_SYMS --passive-images=/share/pv.map"
	rig run 'opcontrol --start'
	make_busy hvm
	rig nmi on
	await has_samples xenoprof 600 "$HVM"
	await has_samples xen-timer 600 "$HVM"
	await has_row "pxen$HVM-syms"
	rig run 'opcontrol --status' | grep "^Passive domain $HVM .*symbols: /share/pv.map$"
	rig run 'opcontrol --stop'

	report
	for image in pvmlinux pxen papps; do
		grep -qE "^ +[0-9]+ +[0-9.]+ $image$HVM-syms$" report
	done
	report -l
	[[ $(top_function "pvmlinux$HVM-syms") == chacha_permute ]]
	is_xen_function "$(top_function "pxen$HVM-syms")"
	grep -q estimate messages
	rig run 'opcontrol --shutdown'
}

@test "without the timer, the stale addresses of an HVM guest on AMD get no names" {
	rig run "opcontrol --start --source=xenoprof --passive-domains=hvm"
	make_busy hvm
	rig nmi on
	await has_row "pvmlinux$HVM-syms"
	rig run 'opcontrol --shutdown'

	report -l
	grep -q "pvmlinux$HVM-syms .*(no symbols)" report
	[[ -z $(top_function "pvmlinux$HVM-syms") ]]
	grep -q "warning: .*stale" messages
}

@test "stored settings name the functions of a PV guest and of a dom0 process" {
	rig run "opcontrol --init &&
		opcontrol --setup --xen=$XEN_SYMS --vmlinux=/rig/linux-6.1/vmlinuz --passive-domains=$PV \
			--passive-images=/rig/linux-6.1/vmlinuz &&
		opcontrol --start"
	make_busy pv
	rig run 'xl vcpu-pin 0 0 0; taskset -c 0 busy 1'
	rig nmi on
	await has_samples xenoprof 600 "$PV" 0
	rig run 'opcontrol --status' | grep "^Passive domain $PV .*symbols: /rig/linux-6.1/vmlinuz$"
	rig run 'idle; opcontrol --stop && opcontrol --shutdown'

	report -l
	[[ $(top_function "pvmlinux$PV-syms") == chacha_permute ]]
	[[ $(top_function alternate) == burn_user ]]
	[[ $(top_function vmlinuz) == chacha_permute ]]
	[[ -n $(top_function xen-syms) ]]
}

# samples_add_up COMMAND...: runs it just before the shutdown. Leaves in `unseen` how many samples
# Xen logged that the daemon did not take.
samples_add_up() {
	before=$(rig run "/share/ring-counters $PV")
	rig run "opcontrol --start --source=xenoprof --passive-domains=$PV"
	make_busy pv
	rig nmi on --hertz 1000
	await has_samples xenoprof 300 "$PV"
	# A stopped daemon lets the ring fill up.
	seconds=2
	overflows() {
		rig run "pid=\$(cat /var/lib/oprofile/lock); kill -STOP \$pid; sleep $((seconds *= 2)); kill -CONT \$pid"
		has_samples xenoprof 1 "$PV" && (($(tally "$PV" xenoprof lost-overflow) > 0))
	}
	await overflows
	"$@"
	rig run 'opcontrol --shutdown'
	after=$(rig run "/share/ring-counters $PV")

	report --verbose=stats
	taken=$(tally all all taken)
	timer=$(tally "$PV" xen-timer taken)
	((timer == 0))
	unseen=$((after - before - taken))
	((taken == $(tally all all stored) + $(tally all all lost) + $(tally all all discarded)))
	(($(tally all all stored) == $(awk '/^ +[0-9]+ +[0-9.e-]+ / { sum += $1 } END { print sum }' report)))
	# QEMU's counters all look overflowed, enabled or not.
	(($(tally all all discarded-counter) > 0))
}

@test "every sample that Xen logged is stored, lost or discarded" {
	samples_add_up rig nmi off
	is_true "$unseen == 0"
}

@test "a shutdown amid NMIs takes every sample that came before it" {
	samples_add_up true
	is_true "$unseen == 0"
}

@test "call graphs come through the rings" {
	gcc -O0 -fno-omit-frame-pointer -static -o "$SHARE/framed" "$BATS_TEST_DIRNAME/alternate.c"
	rig run "xl vcpu-pin 0 0 0; opcontrol --start --callgraph=8 --passive-domains=pv"
	rig run 'taskset -c 0 /share/framed >/dev/null 2>&1 & echo $! >>/run/busy'
	make_busy pv
	rig nmi on
	await has_row 'framed;.*main;burn_user' --format=folded
	await has_row "pvmlinux$PV-syms .*chacha_permute" -l
}

@test "status, save, reset and a second start work" {
	make_busy pv
	rig nmi on
	rig run 'opcontrol --start --passive-domains=pv'
	await has_samples xenoprof 50 "$PV"
	run -0 rig run 'opcontrol --status'
	[[ $output == 'Daemon running: pid '*'Source: xenoprof'*"Passive domain $PV (pv): PV"* ]]
	[[ $output == *'Rate reached: '*' taken = '*' lost + '* ]]

	rig run 'opcontrol --save=first'
	await has_samples xenoprof 50 "$PV"
	rig run 'opcontrol --stop && opcontrol --reset && ! opreport && opcontrol --shutdown'
	report session:first
	grep -q "pvmlinux$PV-syms" report

	run -0 rig run 'opcontrol --start'
	[[ $output == *'3 guests are left out; add --passive-domains=all'* ]]
	rig run 'xl vcpu-pin 0 0 0; taskset -c 0 busy 1'
	await has_samples xenoprof 50 0
	(($(tally "$PV" xenoprof taken) == 0))
}

@test "a second profiler is refused, and the first goes on" {
	make_busy pv
	rig nmi on
	rig run 'opcontrol --start --passive-domains=pv'
	rig run 'mkdir -p other/.oprofile; echo SESSION_DIR=/root/other/session >other/.oprofile/daemonrc'
	run -1 rig run 'HOME=/root/other opcontrol --start'
	[[ $output == *"another profiler (pid "*") has Xen's counters"* ]]
	run -1 rig run 'operf --system-wide -d /root/other/operf true'
	[[ $output == *"another profiler"* ]]
	rig run 'opcontrol --reset'
	await has_samples xenoprof 50 "$PV"
}

@test "counters that another tool has are left alone" {
	rig run 'opcontrol --start && kill -KILL $(cat /var/lib/oprofile/lock) && rm /run/domprof-xenoprof.used'
	run -1 rig run 'opcontrol --start'
	[[ $output == *'a profiler other than domprof'* ]]
	run -1 rig run /share/ring-counters
	rig run 'touch /run/domprof-xenoprof.used && opcontrol --status'
	host_is_healthy
}

@test "what Xen logged after a kill is not stored by the next run" {
	make_busy pv
	rig run 'opcontrol --start --passive-domains=pv && kill -KILL $(cat /var/lib/oprofile/lock)'
	# dom0 runs elsewhere, so these land in the guest's ring.
	rig run 'xl vcpu-pin 0 all 1'
	injects() { rig nmi on && sleep 2 && (($(rig nmi off) >= 20)); }
	await injects
	rig run 'opcontrol --reset && opcontrol --start --source=xenoprof --passive-domains=pv && opcontrol --dump'
	rig run 'opcontrol --status' | grep '^Samples: 0 taken'
}

@test "a killed operf is cleaned up after, also beside a running daemon" {
	rig run 'opcontrol --start --source=xen-timer'
	rig run 'operf --system-wide --source=xenoprof -d /root/operf >operf.out 2>&1 & echo $! >pid'
	await rig run 'grep -qs "Profiler started" operf.out'
	rig run 'kill -KILL $(cat pid)'
	await rig run '[ ! -e /proc/$(cat pid)/fd/0 ]'
	run -0 rig run 'opcontrol --status'
	[[ $output == *'Released the counters'* ]]
	host_is_healthy
}

@test "killed after any one hypercall, it leaves a Xen on which the next start works" {
	start_odd_guest pv # It has no symbols to search for, which keeps each round short.
	rig run 'xl pause odd'
	for ((n = 1; ; n++)); do
		rig run "KILL_AFTER=$n XENOPROF_LOG=/root/kills LD_PRELOAD=/share/meddle.so \
			sh -c 'opcontrol --start --no-vmlinux --callgraph=2 --passive-domains=odd && opcontrol --shutdown'" || true
		(($(rig run 'wc -l </root/kills') == n)) || break
		rig run 'opcontrol --start --no-vmlinux --passive-domains=odd && opcontrol --shutdown'
	done
	# Every operation but the one for AMD's IBS.
	[[ $(rig run 'sort -nu /root/kills' | xargs) == "$(seq -s ' ' 0 16)" ]]
	rig run 'xl unpause odd && opcontrol --reset && opcontrol --start --passive-domains=odd'
	rig nmi on
	await has_samples xenoprof 50 "$ODD"
	rig run 'opcontrol --shutdown'
	host_is_healthy
}

@test "bad input gets one message, and changes nothing" {
	strip -o "$SHARE/stripped" /bin/true
	while IFS='|' read -r options message; do
		run -1 rig run "opcontrol --start $options"
		[[ ${#lines[@]} == 1 && $output == *"$message"* ]]
	done <<-END
		--passive-domains=99|no domain "99"
		--passive-domains=pv,hvm --passive-images=/share/pv.map|one image for each domain
		--passive-domains=pv --passive-images=/missing|/missing
		--passive-domains=pv --passive-images=/share/stripped|/share/stripped
		--xen=/missing|/missing
		--event=CPU_CLK_UNHALTED:50000|--unsafe-counts
		--event=NO_SUCH_EVENT:1000000|NO_SUCH_EVENT
		--source=xenoprof --event=TIMER:1000000|only hardware events
		--active-domains=hvm|only PV guests
	END
	rig run '[ ! -e /var/lib/oprofile/samples/current ] && [ ! -e /root/.oprofile/daemonrc ]'
	host_is_healthy
}

@test "files that are stripped or of another build give way to the running code" {
	objcopy --strip-all "$RIG_XEN_SYMS" "$SHARE/xen-stripped"
	objcopy --only-keep-debug "$RIG_XEN_SYMS" "$SHARE/xen.debug"
	cp "$RIG_XEN_SYMS" "$SHARE/xen-other"
	note=$(objdump -h "$RIG_XEN_SYMS" | awk '$2 == ".note.gnu.build-id" { print $6 }')
	printf other | dd of="$SHARE/xen-other" bs=1 seek=$((0x$note + 16)) conv=notrunc status=none

	run -0 rig run 'opcontrol --start-daemon --xen=/share/xen.debug && opcontrol --shutdown'
	[[ $output != *warning* ]]
	run -0 rig run 'opcontrol --start-daemon --xen=/share/xen-stripped && opcontrol --shutdown'
	[[ $output == *warning:*xen-stripped*-dbg* ]]
	run -0 rig run 'opcontrol --start --xen=/share/xen-other --passive-domains=pv --passive-images=/rig/linux-6.12-guest/vmlinuz'
	[[ $output == *warning:*'xen-other is of another build'* && $output == *'not using the --passive-images file'* ]]

	make_busy pv
	rig nmi on
	await has_samples xenoprof 600 "$PV"
	report -l
	[[ $(top_function "pvmlinux$PV-syms") == chacha_permute ]]
}
