#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Guests with no set-up: symbols from memory, the timer, and guests that come and go.

load xen

setup_file() {
	start_host
}

@test "one command names the kernels of PV, PVH and HVM guests, and Xen" {
	make_busy "${GUESTS[@]}"
	rig nmi on
	run -0 rig run 'opcontrol --start --passive-domains=all'
	[[ $output == *xenoprof*AMD* ]]
	await has_samples xenoprof 500 "$PV" "$PVH" "$HVM"
	await has_samples xen-timer 1000 "$PVH" "$HVM"
	rig run 'opcontrol --shutdown'

	report -l
	guests_are_named
	is_xen_function "$(top_function "pxen$PV-syms")"

	report -l --domain-labels=name domain:pvh
	[[ $(top_function pvh-kernel) == chacha_permute ]]
	run ! grep -E ' (pv|hvm)-' report
}

# With 1,500 independent samples on each side, the difference of two shares has a standard deviation
# of at most sqrt(2 * 0.25 / 1500) = 1.8 points. The timer's samples come in groups when it falls
# behind, so it runs until it has read the registers 1,500 times. It cannot see Xen, whose share
# under emulation is a tenth and grows with the host's load, so the shares are of the guest's own time.
@test "the timer and xenoprof agree on a PV guest's user share" {
	make_busy pv
	rig nmi on
	rig run 'xl vcpu-pin 0 all 1; opcontrol --start --source=xenoprof --passive-domains=pv'
	await has_samples xenoprof 1500 "$PV"
	rig nmi off
	rig run 'opcontrol --shutdown'
	report --domains
	by_xenoprof=$(domain_column pv 8) in_xen=$(domain_column pv 6)

	rig run 'opcontrol --reset && opcontrol --start --source=xen-timer --passive-domains=pv'
	await has_reads 1500
	rig run 'opcontrol --shutdown'
	report --domains
	echo "# user share: xenoprof $by_xenoprof (Xen $in_xen), timer $(domain_column pv 8)" >&3
	is_true "$by_xenoprof > 10 && ($(domain_column pv 8) - 100 * $by_xenoprof / (100 - $in_xen)) ^ 2 < 10 ^ 2"
}

@test "the timer follows Xen's accounting, also for a guest on the sampler's own CPU" {
	make_busy pv
	rig run 'xl vcpu-pin 0 all 0; opcontrol --start --source=xen-timer --passive-domains=pv,pvh'
	await has_samples xen-timer 5000 "$PV"
	rig run 'opcontrol --shutdown'

	report --domains
	busy=$(domain_column pv 3) idle=$(domain_column pvh 3) seconds=$(domain_column pv 5)
	echo "# samples: busy guest $busy in $seconds CPU seconds, idle guest $idle" >&3
	is_true "$idle < 0.05 * ($busy + $idle)"
	# A sample is a millisecond. Only the time before the first look and after the last is unsampled.
	is_true "$busy / 1000 > 0.99 * $seconds && $busy / 1000 < 1.01 * $seconds"
	is_true "$(domain_column pv 12) < 10"
	[[ $(domain_column pv 6) == - ]]
	is_true "$(domain_column pv 11) > 0"
	report -l
	grep -q "pvmlinux$PV-syms .*chacha_permute" report
	run ! grep -E 'pvmlinux.*(safe_halt|default_idle)' report
}

# follows_a_guest SOURCE
follows_a_guest() {
	rig nmi on
	rig run "opcontrol --start --source=$1 --passive-domains=all"
	start_guests 'pv extra --busy'
	id=$(rig run 'xl vcpu-pin extra all 0; xl domid extra')
	await has_row "pvmlinux$id-syms .*chacha_permute" -l
	rig run 'xl destroy extra'
	await rig run "! opcontrol --status | grep 'Passive domain $id '"
	rig run 'opcontrol --shutdown'

	await rig run "! xl list | grep -E '^[^ ]+ +$id '"
	report -l domain:extra
	grep -q "pvmlinux$id-syms .*chacha_permute" report
}

@test "xenoprof follows a guest that comes and goes, and records the gap" {
	follows_a_guest xenoprof
	grep -q 'sampling was interrupted.*came or went' messages
}

@test "the timer follows a guest that comes and goes" {
	follows_a_guest xen-timer
}

@test "the symbols of a newer kernel are found too" {
	start_guests 'pvh nested --busy --kernel 6.12'
	rig run 'opcontrol --start --source=xen-timer --passive-domains=nested'
	await has_row 'nested-kernel .*chacha_permute' -l --domain-labels=name
}

@test "a 32-bit guest that is not Linux gets one row, and the reason" {
	start_odd_guest pvh
	run -0 rig run 'opcontrol --start --source=xen-timer --passive-domains=odd'
	[[ $output == *'warning: the kernel of domain '*' (odd) has no names: '*32-bit* ]]
	await has_row 'odd-kernel .*\(no symbols\)' -l --domain-labels=name
	report --domains
	is_true "$(domain_column odd 7) == 100"
	report --explain domain:odd
	grep -q 32-bit report
}

@test "a guest that was given by name is followed into its next boot" {
	start_odd_guest pvh
	rig run 'opcontrol --start --source=xen-timer --passive-domains=odd'
	await has_samples xen-timer 100 "$ODD"
	first=$ODD
	rig run 'xl destroy odd'
	start_odd_guest pvh
	((ODD != first))
	await has_samples xen-timer 100 "$first" "$ODD"
}

@test "dom0's work on a guest's disk is shown beside the guest" {
	rig run 'opcontrol --start --source=xen-timer --passive-domains=pv'
	serves_guest() {
		rig run --in pv 'dd if=/dev/xvde of=/dev/null bs=4096 count=500 iflag=direct' 2>/dev/null
		rig run 'opcontrol --dump' && report --domains && (($(domain_column pv 10) > 0))
	}
	await serves_guest
}

# survives_kills SOURCE
survives_kills() {
	make_busy pv
	rig nmi on
	for _ in {1..10}; do
		rig run "opcontrol --start --no-vmlinux --source=$1 --passive-domains=all && kill -KILL \$(cat /var/lib/oprofile/lock)"
	done
	# dom0 and three guests, of which none is paused, shut down, crashed or dying.
	rig run 'xl list' | tee domains
	(($(grep -cE ' [r-][b-]---- ' domains) == 4))

	rig run "opcontrol --reset && opcontrol --start --source=$1 --passive-domains=all"
	rig run 'opcontrol --check' | tee verdicts
	(($(grep -cE '^(xenoprof|xen-timer|symbols of domain [0-9]+ .(pv|pvh|hvm).): usable' verdicts) == 5))
	rig run 'opcontrol --reset'
	await has_samples "$1" 100 "$PV"
	rig run 'opcontrol --shutdown'
	host_is_healthy
}

@test "ten kills of a xenoprof daemon, and a --check, disturb nothing" {
	survives_kills xenoprof
}

@test "ten kills of a timer daemon, and a --check, disturb nothing" {
	survives_kills xen-timer
}

@test "operf takes the Xen options" {
	make_busy pv
	rig run 'operf --system-wide --source=xen-timer --passive-domains=pv sleep 3'
	report --domains
	(($(domain_column pv 3) > 0))
}
