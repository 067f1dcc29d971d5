#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# The HTML page in a real browser. The steps are in tests/page/*.cases.js.

load common
load exports

setup() {
	common_setup
	require_command node "${CHROMIUM:-chromium-headless-shell}"
	[[ -d $TOP_SRCDIR/tests/page/node_modules/playwright-core ]] ||
		skip "the browser's driver is not installed: run tests/page/setup"
}

drive() {
	node "$TOP_SRCDIR/tests/page/page.test.js" "$1"
}

@test "zoom, search, views, keys, themes, events and diffs work, and names stay text" {
	drive basics
}

@test "ranges of time narrow and compare, and the address keeps what is shown" {
	drive time
}

@test "groups equal those of opreport --by, and waits and exits are shown in seconds" {
	drive groups
}

@test "searches mean what their mode says, lead to each match, and callers have all samples" {
	drive search
}

@test "names, headings and keys stay usable in a small window, and the accounting explains" {
	drive layout
}

@test "a large profile is folded with its totals kept, and the command and the page say so" {
	drive size
}

@test "the page works in Firefox" {
	require_command "${FIREFOX:-firefox-esr}"
	node "$TOP_SRCDIR/tests/page/firefox.test.js"
}

@test "the totals of a real recording equal those of opreport -l" {
	record_layers
	drive recorded
}
