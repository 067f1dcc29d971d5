#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# The rig itself, so that a fault in it is not taken for one in the product.

load common

setup_file() {
	start_machine
	start_guests 'pv pv --disk' 'pvh pvh' 'hvm hvm'
}

@test "a command's output and status come back from dom0 and from each type of guest" {
	for place in '' pv pvh hvm; do
		run -3 --separate-stderr rig run ${place:+--in "$place"} \
			'cat /sys/hypervisor/guest_type; echo "it'\''s" >&2; exit 3'
		[[ ${output,,} == "${place:-pv}" ]]
		[[ ${stderr?} == "it's" ]]
	done
}

@test "a command that overruns fails, and shows the console" {
	run -125 rig run --timeout 0.5 'sleep 30'
	[[ $output == *'(XEN)'*'no end after 0.5 s'* ]]
}

@test "a background process outlives the command that started it" {
	rig run --in pv 'busy 2'
	run -0 rig run --in pv 'wc -l </run/busy; xargs kill -0 </run/busy && idle'
	[[ $output == 2 ]]
}

@test "the HVM guest has KASLR" {
	# KASLR_FLAG in the boot protocol's loadflags. A slide of 0 is rare, but possible.
	run -0 rig run --in hvm 'od -An -tu1 -j $((0x211)) -N 1 /sys/kernel/boot_params/data'
	((output & 2))
}

# Without mend-qemu.c the guest triple-faults within seconds.
@test "a guest on the first CPU survives the other CPU's use of its FPU" {
	gcc -O1 -o "$SHARE/restore-fpu" "$BATS_TEST_DIRNAME/restore-fpu.c"
	start_odd_guest pvh 'on_reboot="destroy"' -Wa,--defsym,EXITS=1
	rig run 'xl vcpu-pin 0 all 1; timeout 10 /share/restore-fpu; status=$?
		xl vcpu-pin 0 all all; xl destroy odd && [ $status = 124 ]'
}
