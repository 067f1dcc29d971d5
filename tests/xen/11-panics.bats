#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Which of a guest's panics the suite takes for the emulator's.

load common
load panics

setup_file() {
	start_machine
}

# trace CALLER INTERRUPTED: the lines that matter, as a guest's console has them.
trace() {
	printf '[  179.240520] %s\r\n' " $1" "RIP: 0010:$2" 'Kernel panic - not syncing: Fatal exception in interrupt'
}

@test "only an interrupt that arrived at its own entry point is retried" {
	export CONSOLES=$PWD
	trace asm_sysvec_xen_hvm_callback+0x16/0x20 asm_sysvec_xen_hvm_callback+0x0/0x20 >guest-a.log
	judge_panics 3>said
	((BATS_TEST_RETRIES > 0))
	unset BATS_TEST_RETRIES
	grep -q 'the emulator crashed a guest' said

	while read -r caller interrupted; do
		trace "$caller" "$interrupted" >guest-b.log
		run -1 judge_panics
		[[ $output == *'guest b panicked, and not by'* ]]
	done <<-END
		asm_sysvec_xen_hvm_callback+0x16/0x20 chacha_permute+0x0/0x160
		asm_sysvec_xen_hvm_callback+0x16/0x20 asm_sysvec_xen_hvm_callback+0x4/0x20
		asm_exc_page_fault+0x22/0x30 asm_sysvec_xen_hvm_callback+0x0/0x20
	END
}

@test "a real panic of another cause is not retried" {
	start_guests 'pvh nested'
	rig run --in nested '(sleep 1; echo c >/proc/sysrq-trigger) >/dev/null 2>&1 &'
	wait_for grep -q 'Kernel panic' "$RIG_DIR/boot/exchange/consoles/guest-nested.log"
	run judge_panics
	forget_panics
	[[ $status == 1 && $output == *'guest nested panicked, and not by'* ]]
}
