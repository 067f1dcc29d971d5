#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# The timer beside Xen's own account of CPU time.

load xen

setup_file() {
	start_host
}

teardown() {
	unload_the_host
	xen_teardown
}

# Competes with the emulator for every CPU, as another user's session would.
load_the_host() {
	setsid timeout 900 sh -c 'for _ in $(seq $((2 * $(nproc)))); do while :; do :; done & done; wait' 3>&- &
	LOAD=$!
}

unload_the_host() {
	[[ -z $LOAD ]] || kill "$LOAD"
	LOAD=
}

# share_by_xen NAME: its part of the CPU time that passed between the two lists in the file `lists`.
share_by_xen() {
	awk -v name="$1" '
		$1 == "Name" { sign = sign ? 1 : -1; next }
		{ all += sign * $6; own += ($1 == name) * sign * $6 }
		END { print 100 * own / all }' lists
}

# dom0 is busy during the recording. Its workload is held until then, since it slows operf's start.
record_beside_xen() {
	rig run "busy; export workers=\$(cat /run/busy); kill -STOP \$workers
		operf --system-wide --source=xen-timer --passive-domains=all $* \
			sh -c 'kill -CONT \$workers; xl list; sleep 20; xl list'
		status=\$?; kill -KILL \$workers; rm /run/busy; exit \$status" >lists
}

# xl gives tenths of seconds, so each share is within 100 * 4 * 0.1 / 20 = 2 points of Xen's account,
# and within 1 if both CPUs are busy.
report_follows_xen() {
	report --domains
	for name; do
		[[ -n $(domain_column "$name" 4) ]]
		echo "# $name: $(domain_column "$name" 4) %, by Xen $(share_by_xen "$name") %; $(domain_column "$name" 12) % of it unsampled" >&3
		is_true "($(domain_column "$name" 4) - $(share_by_xen "$name")) ^ 2 < 3 ^ 2"
	done
}

shares_follow_xen() {
	make_busy pv pvh
	rig run 'xl vcpu-pin 0 all 1'
	"$@"
	record_beside_xen
	unload_the_host
	report_follows_xen Domain-0 pv pvh hvm
	is_true "$(share_by_xen Domain-0) > 40 && $(share_by_xen pv) > 15 && $(share_by_xen pvh) > 15"
	grep -qE '^timer: .*pvh [0-9]+ samples from [0-9]+ looks' messages
}

@test "each domain's share is its share of Xen's CPU time, on a quiet host" {
	shares_follow_xen true
}

@test "each domain's share is its share of Xen's CPU time, on a loaded host" {
	shares_follow_xen load_the_host
}

@test "dom0's share is its share of Xen's CPU time when it shares a CPU with a guest" {
	make_busy pv
	rig run 'xl vcpu-pin 0 all 0'
	record_beside_xen --events=TIMER:20000000
	report_follows_xen Domain-0 pv
	grep "of dom0's samples are left out" messages
}

@test "a guest whose CPU time steps back is kept, with its names and its time" {
	make_busy pv
	rig run 'xl list pv; STEP_BACK=/root/steps LD_PRELOAD=/share/meddle.so \
		opcontrol --start --source=xen-timer --passive-domains=pv >/dev/null' >lists
	await has_reads 500
	# Each dump lists the domains, and every second list steps back.
	rig run 'opcontrol --dump && opcontrol --dump && opcontrol --shutdown >/dev/null; xl list pv' >>lists
	(($(rig run 'wc -c <steps') > 100))
	run -1 rig run 'grep -E "has ended|new domain" /var/lib/oprofile/samples/oprofiled.log'

	report -l
	[[ $(top_function "pvmlinux$PV-syms") == chacha_permute ]]
	report --domains
	(($(grep -c " pv " report) == 1))
	# Time that was made up for after a step back is not counted twice.
	ran=$(awk '$1 == "pv" { ran = $6 - ran } END { print ran + 0.1 }' lists)
	is_true "$(domain_column pv 5) <= $ran && $(domain_column pv 3) / 1000 <= $ran"
}

is_listed_anew() {
	ODD=$(rig run 'xl domid odd') && ((ODD != $1))
}

@test "a guest that reboots is another domain, though its UUID and name stay" {
	start_odd_guest pvh 'on_reboot="restart"'
	first=$ODD
	rig run 'opcontrol --start --source=xen-timer --passive-domains=odd'
	await has_samples xen-timer 100 "$first"
	rig run 'xl trigger odd nmi' # It has no handler, so its CPU resets.
	await is_listed_anew "$first"
	await has_samples xen-timer 100 "$first" "$ODD"

	rig run 'cat /var/lib/oprofile/samples/oprofiled.log' >log
	grep "domain $first (odd) has ended" log
	grep "following the new domain $ODD (odd)" log
	report --domains
	[[ $(awk '$2 == "odd" { print $1 }' report | sort -n | xargs) == "$first $ODD" ]]
}

@test "a guest that comes back with its id and its UUID is told apart by its CPU time" {
	start_guests 'pv nested --busy'
	id=$(rig run 'xl domid nested')
	# With more detail, the pages that the stopped daemon has mapped would keep the id in use.
	rig run 'opcontrol --start --source=xen-timer --passive-domains=nested --guest-detail=kernel'
	has_run_long() { is_true "$(rig run 'xl list nested' | awk 'END { print $6 }') > 5"; }
	await has_run_long
	# The daemon sleeps meanwhile, and so never finds the id missing. Even with no timeout, libxl
	# refuses an id in the second in which it was freed.
	rig run 'pid=$(cat /var/lib/oprofile/lock); kill -STOP $pid
		xl save -D nested /tmp/state && sleep 1 && LIBXL_DOMID_REUSE_TIMEOUT=0 xl restore -p /tmp/state
		status=$?; rm /tmp/state; kill -CONT $pid; opcontrol --dump; xl unpause nested; exit $status'
	(($(rig run 'xl domid nested') == id))
	await rig run "grep 'following the new domain $id' /var/lib/oprofile/samples/oprofiled.log"
	rig run "grep 'domain $id (nested) has ended' /var/lib/oprofile/samples/oprofiled.log"
}

@test "a busy guest is found among more vCPUs than one hypercall asks about" {
	start_odd_guest pv 'vcpus=70'
	make_busy pv
	rig run 'opcontrol --start --source=xen-timer --passive-domains=odd,pvh,pv'
	await has_samples xen-timer 500 "$ODD" "$PV"
	await has_row "pvmlinux$PV-syms .*chacha_permute" -l
}
