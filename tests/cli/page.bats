#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# The HTML page in a real browser. The steps are in tests/page/page.test.js.

load common
load exports

setup() {
	common_setup
	require_command node "${CHROMIUM:-chromium}"
	[[ -d $TOP_SRCDIR/tests/page/node_modules/playwright-core ]] ||
		skip "the browser's driver is not installed: run tests/page/setup"
}

drive() {
	node "$TOP_SRCDIR/tests/page/page.test.js" "$1"
}

@test "zoom, search, views, keys, themes, events and diffs work, and names stay text" {
	drive made-up
}

@test "the totals of a real recording equal those of opreport -l" {
	record_layers
	drive recorded
}
