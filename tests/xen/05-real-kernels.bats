#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# The symbols of the real kernels in the rig's cache. No machine is booted.

load common

PATH=$TOP_BUILDDIR/tests/cli:$PATH

setup_file() {
	export CACHE RIG_SKIP
	if RIG_SKIP=$(rig check 2>&1); then
		rig fetch
		CACHE=$(PYTHONPATH=$TOP_SRCDIR/tests/xen /usr/bin/python3 -Bc \
			'from riglib.host import CACHE; print(CACHE)')
	fi
}

setup() {
	[[ -z $RIG_SKIP ]] || skip "$RIG_SKIP"
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() { :; }

build_id() { readelf -n "$1" 2>/dev/null | sed -n 's/.*Build ID: //p'; }

# check_linux FOLDER
check_linux() {
	local folder=$CACHE/$1 count

	exports.py "$folder/vmlinux" >exported
	count=$(wc -l <exported)
	((count > 5000))
	for file in vmlinuz vmlinux; do
		run -0 kernel-symbols "$folder/$file" exported
		[ "${lines[0]}" = "$count found, 0 missing" ]
		[ "${lines[1]}" = "$(build_id "$folder/vmlinux")" ]
		[[ ${lines[2]} == "Linux version $(ls "$folder/usr/lib/modules") "*" #1 "* ]]
	done
}

@test "the tables of Linux 6.1 (xz) give every exported function its address" {
	check_linux linux-6.1
}

@test "the tables of Linux 6.12 (zstd) give every exported function its address" {
	check_linux linux-6.12-guest
}

@test "the tables of Linux 5.10 and of the newest Linux give every exported function its address" {
	check_linux linux-5.10-guest
	check_linux linux-newest-guest
}

@test "xen-syms gives every function that readelf lists" {
	readelf -sW "$CACHE/xen/xen-syms" |
		awk '$4 == "FUNC" { sub(/.*#/, "", $8); print $2, "T", $8 }' >functions
	run -0 kernel-symbols "$CACHE/xen/xen-syms" functions
	[ "${lines[0]}" = "$(wc -l <functions) found, 0 missing" ]
	[ "${lines[1]}" = "$(build_id "$CACHE/xen/xen-syms")" ]
	(($(wc -l <functions) > 3000))
}

@test "the Xen image that boots is called stripped" {
	run -1 kernel-symbols "$CACHE/xen/xen"
	[[ $output == *"it is stripped of its symbols" ]]
}
