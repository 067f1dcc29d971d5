#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# What domprof.service runs, started and stopped as systemd would.

load common

setup_file() {
	start_machine
	start_guests 'pvh pvh'
}

reports_guest() {
	rig run 'opcontrol --dump && opreport --symbols' 2>&1 | grep -q ' chacha_permute$'
}

@test "in dom0 the service samples every guest by timer, even where xenoprof would work" {
	rig run --in pvh busy
	rig run 'HOME=/nonexistent /product/../libexec/domprof/domprof-service >log 2>&1 & echo $! >pid'
	WAIT_SECONDS=600 wait_for reports_guest
	rig run --in pvh idle
	run -0 rig run 'opcontrol --status'
	grep -E '^Source: .*xen-timer' <<<"$output"
	run ! grep -E '^Source: .*xenoprof' <<<"$output"

	rig run 'kill -TERM "$(cat pid)"'
	wait_for rig run '[ ! -e "/proc/$(cat pid)" ]'
	run -0 rig run 'opcontrol --status'
	[[ $output == 'Daemon not running'* ]]
}
