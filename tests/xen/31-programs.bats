#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Inside guests: processes, their functions, and modules.

load programs

setup_file() {
	start_host
}

setup() {
	xen_setup
	plug_disks
}

@test "two programs that split a CPU 75/25 beside a fork storm, in PV, PVH and HVM guests" {
	pairs_are_measured

	# The released layout keeps its labels.
	report -l
	for id in "$PV" "$PVH" "$HVM"; do
		[[ $(top_function "papps$id-syms") == miner_works ]]
	done
	grep -aq miner_works stored
	run -1 grep -ac secret-of-the stored
}

@test "libc, the vDSO, anonymous code, threads and a module; and the guest's files give lines" {
	all_is_seen programs "${GUESTS[@]}"

	none pvh function=in_static_function
	report --explain domain:pvh process:places
	grep -q -- --guest-root report

	(cd "$TOP_SRCDIR" && cp --parents tests/workloads/{places.c,spend.h} "$SHARE")
	# Loading a module takes 15 s while dom0's vCPUs share one CPU, since they wait for each other.
	rig run 'xl vcpu-pin 0 all all'
	rig run 'mkdir -p /tmp/pvh/disk && modprobe ext4 && mount -t ext4 -o ro /dev/ram0 /tmp/pvh/disk'
	read_rows --guest-root=pvh=/tmp/pvh
	report -l -g --guest-root=pvh=/tmp/pvh domain:pvh process:places
	rig run "opannotate --source --guest-root=pvh=/tmp/pvh --base-dirs='$TOP_SRCDIR' \
		--search-dirs=/share domain:pvh process:places" >annotated
	rig run 'umount /tmp/pvh/disk'
	some pvh function=in_static_function
	mostly 'function!=.no.symbols.' pvh image=places
	none pvh image=places 'function!=in_static_function|call_libc|call_vdso|main|cpu_seconds|.*@plt|.no symbols.'
	grep -E 'places\.c:[0-9]+ .* in_static_function$' report
	grep -E '^ *[0-9]+ +[0-9.]+ *:.*The busy line' annotated
}

@test "a module that takes another's place gets its own names" {
	put_to_work pvh wp512
	start_timer pvh
	await has_looks 50 'image=wp512.*' pvh
	rig run --in pvh 'idle; until rmmod wp512 2>/dev/null; do sleep 0.1; done; work rmd160'
	await has_looks 50 'image=rmd160.*' pvh
	stop_and_read
	rig run --in pvh 'idle; until rmmod rmd160 2>/dev/null; do sleep 0.1; done'

	module_is_named pvh wp512 wp512_process_buffer
	module_is_named pvh rmd160 rmd160_transform
	none pvh cgroup=/work/rmd160 'function=wp512_.*'
	none pvh cgroup=/work/wp512 'function=rmd160_.*'
}

# balloon GUEST MEGABYTES: returns when Xen counts no more than 4 MB of difference.
balloon() {
	rig run "xl mem-set $1 $2m"
	await rig run "xl list $1 | awk 'END { exit (\$3 - $2) ^ 2 > 4 ^ 2 }'"
}

@test "guests give memory back while they are read, by a kernel thread that is named" {
	put_to_work pv pair
	put_to_work pvh pair
	start_timer pv,pvh
	await has_looks 20 process=miner pv pvh
	has_caught_the_thread() {
		for size in 200 320; do
			balloon pv "$size" && balloon pvh "$size" || return
		done
		has_looks 20 process=miner pv pvh
		(($(count 'pv|pvh' process=xen-balloon) > 0))
	}
	await has_caught_the_thread
	no_name_is_wrong 'pv|pvh'
	none 'pv|pvh' process=xen-balloon mode=user

	# New processes, in pages that have been away.
	for guest in pv pvh; do
		rig run --in "$guest" idle
		put_to_work "$guest" disk-pair
	done
	rig run 'opcontrol --reset'
	await has_looks 200 'process=miner|server' pv pvh
	stop_and_read
	pair_is_named pv
	pair_is_named pvh
}

@test "--guest-detail=kernel stores nothing of a guest's programs or modules" {
	ROW_KEYS=${ROW_KEYS%,cgroup}
	put_to_work pvh pair places wp512 system-calls
	start_timer pvh --guest-detail=kernel
	await has_looks 200 'mode=user|kernel' pvh
	stop_and_read

	some pvh function=chacha_permute
	some pvh image=pvh-modules
	mostly 'image=pvh-apps function=.no.symbols.' pvh mode=user
	grep -aq chacha_permute stored
	run -1 grep -aoE 'miner|places|kernel-hash|system-calls|wp512|/disk/|/work/|secret-of-the' stored
}

@test "under xenoprof the timer shares the samples out among programs, as an estimate" {
	put_to_work pv pair
	put_to_work hvm pair
	rig nmi on
	run -0 rig run 'xl vcpu-pin 0 all 1; opcontrol --start --passive-domains=pv,hvm'
	[[ $output == *xenoprof* ]]
	await has_samples xenoprof 300 "$PV" "$HVM"
	await has_reads 600
	stop_and_read

	grep estimate row-messages
	for guest in pv hvm; do
		pair_is_named "$guest"
		# Of the 300 looks at each, the timer gives miner 75 %: 9 standard deviations over half.
		(($(count "$guest" process=miner) > $(count "$guest" process=server)))
	done
	rig run 'opreport --format=folded process:miner' | grep '^pv;miner;.estimated.;miner_works '
}
