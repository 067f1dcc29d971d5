# SPDX-License-Identifier: GPL-3.0-or-later
# Tells the crashes that QEMU causes, for which a case is run again, from those that fail it.

CONSOLES=$RIG_DIR/boot/exchange/consoles

# shows_double_interrupt LOG: whether a kernel's stack trace has an interrupt's entry point
# interrupted, before its first instruction, by itself. A real CPU has interrupts off there.
shows_double_interrupt() {
	awk -F '[ :+]+' '
		/ asm_sysvec_[a-z0-9_]+\+0x/ { entry = $(NF - 1); next }
		entry && /RIP: 0010:/ && $(NF - 1) == entry && $NF ~ /^0x0\// { found = 1 }
		{ entry = "" }
		END { exit !found }' "$1"
}

panicked_guests() {
	grep -ls 'Kernel panic' "$CONSOLES"/guest-*.log | sed 's/.*\/guest-\(.*\)\.log$/\1/'
}

# Makes room for new boots of the guests that have panicked.
forget_panics() {
	local guest

	for guest in $(panicked_guests); do
		rig run "xl destroy $guest 2>/dev/null; true"
		: >"$CONSOLES/guest-$guest.log"
	done
}

ask_for_retry() {
	echo "# the emulator crashed $1; the test is run again if it failed" >&3
	export BATS_TEST_RETRIES=3
}

# For teardown. A panic that is not the emulator's fails the case, even one that had passed.
judge_panics() {
	local guest

	for guest in $(panicked_guests); do
		shows_double_interrupt "$CONSOLES/guest-$guest.log" && continue
		cat "$CONSOLES/guest-$guest.log"
		echo "guest $guest panicked, and not by QEMU's double interrupt"
		return 1
	done
	[[ -z $(panicked_guests) ]] || ask_for_retry 'a guest'
}
