#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Work that others do for a guest, names that do not come, and the PV shim. The rig has neither XAPI
# nor stub domains: stand-ins show what those would, as their source describes it.

load xen

setup_file() {
	start_host
}

# is_credited GUEST COLUMN: whether that column of the running daemon's `--domains` is over 0.
is_credited() {
	pause_between_polls
	rig run 'opcontrol --dump' && report --domains && (($(domain_column "$1" "$2") > 0))
}

@test "XAPI's device model and tapdisk are credited to their guests, and an impostor is not" {
	rig run "echo qemu_base:x:65535:65535::/:/bin/false >>/etc/passwd
		opcontrol --start --source=xen-timer --passive-domains=pv,pvh"
	gcc -O1 -static -o "$SHARE/stand-in" "$BATS_TEST_DIRNAME/stand-in.c"
	rig run "cp /share/stand-in /tmp/qemu-system-i386; cp /share/stand-in /tmp/tapdisk
		mkdir -p /dev/shm/td3-1; echo >/dev/shm/td3-1/vbd-$PVH-768
		setpriv --reuid=$((65535 + PV)) /tmp/qemu-system-i386 /dev/zero -xen-domid $PV & echo \$! >>/run/busy
		setpriv --reuid=$((65535 + PV)) /tmp/qemu-system-i386 /dev/zero -xen-domid $PVH & echo \$! >>/run/busy
		/tmp/tapdisk /dev/shm/td3-1/vbd-$PVH-768 & echo \$! >>/run/busy"
	await is_credited pv 9
	await is_credited pvh 10
	rig run 'sed -i /^qemu_base:/d /etc/passwd'
	(($(domain_column pvh 9) == 0))
}

@test "a stub domain is followed with its guest, and credited to it" {
	start_odd_guest pv
	rig run "xenstore-write /local/domain/$ODD/target $PVH /local/domain/$PVH/image/device-model-domid $ODD
		opcontrol --start --source=xen-timer --passive-domains=pvh
		xenstore-rm /local/domain/$PVH/image/device-model-domid"
	await is_credited pvh 9
	(($(domain_column pvh 9) == $(domain_column odd 3)))
}

@test "sampling goes on while xenstore does not name a new guest" {
	make_busy pv
	rig run 'opcontrol --start --source=xen-timer --passive-domains=all'
	# The daemon must not see the guest before xenstored has stopped.
	rig run 'kill -STOP $(cat /var/lib/oprofile/lock)'
	start_odd_guest pv
	rig run 'pkill -STOP -x xenstored; kill -CONT $(cat /var/lib/oprofile/lock)'
	is_stalled() { has_samples xen-timer 1 "$PV" && grep -q 'xenstore took seconds' messages; }
	await is_stalled
	await has_samples xen-timer $(($(tally "$PV" xen-timer stored) + 500)) "$PV"
	(($(tally "$ODD" xen-timer stored) == 0))

	rig run 'pkill -CONT -x xenstored'
	await has_samples xen-timer 100 "$ODD"
}

teardown() {
	[[ -n $RIG_SKIP ]] || rig run 'pkill -CONT -x xenstored'
	xen_teardown
}

@test "a user database that never answers costs a warning, and no samples" {
	make_busy pv
	run -0 rig run 'NO_USER_DATABASE=1 LD_PRELOAD=/share/meddle.so \
		opcontrol --start --source=xen-timer --passive-domains=pv'
	[[ $output == *'warning: the user database does not answer'* ]]
	await has_samples xen-timer 500 "$PV"
}

# The workload is in each mode about half of the time. Without the address, all would read as user.
@test "a guest under the PV shim is split by address, or not at all" {
	start_guests 'pvshim nested --busy'
	id=$(rig run 'xl vcpu-pin nested all 0; xl domid nested')
	run -0 rig run 'opcontrol --start --source=xen-timer --passive-domains=nested'
	[[ $output == *'(nested) has no names: '*'PV shim'* ]]
	await has_reads 500
	rig run 'opcontrol --shutdown'
	report --domains
	echo "# kernel and shim $(domain_column nested 7) %, user $(domain_column nested 8) %" >&3
	[[ $(domain_column nested 6) == - ]]
	is_true "$(domain_column nested 8) > 10"
	report
	grep -F "domain$id-[shim]" report
	is_true "$(awk -v image="pvmlinux$id-syms" '$3 == image { print $1 }' report) > $(awk -v image="papps$id-syms" '$3 == image { print $1 }' report) / 10"

	# On AMD, xenoprof does not log the address.
	rig nmi on
	rig run 'opcontrol --reset && opcontrol --start --source=xenoprof --passive-domains=nested'
	await has_samples xenoprof 200 "$id"
	report
	grep -F "domain$id-[unknown]" report
	run -1 grep -E "(pvmlinux|papps)$id-syms" report
}
