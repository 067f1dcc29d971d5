#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# ELF files that are mapped straight from an archive. The members have the same code.

load common
load attribution

setup() {
	common_setup
	require_command python3
	build_workload from-archive.c runner
	build_member one
	build_member two -Wl,--build-id=none
}

# build_member NAME [FLAG...]
build_member() {
	build_workload member.c "$1.so" -shared -fPIC -DENTER=enter -DWORK="in_$1" "${@:2}"
}

# pack KIND ARCHIVE FILE...: sets ENTRIES to where the archive has each file's function.
pack() {
	local starts file

	mapfile -t starts < <(python3 "$BATS_TEST_DIRNAME/make-archive.py" "$@")
	ENTRIES=()
	for file in "${@:3}"; do
		ENTRIES+=($((starts[${#ENTRIES[@]}] + 0x$(nm "$file" | awk '$3 == "enter" { print $1 }'))))
	done
}

# assert_both [SPEC...]
assert_both() {
	assert_share 95 ';in_(one|two)$' "$@"
	assert_share 30 ';in_one$' "$@"
	assert_share 30 ';in_two$' "$@"
}

@test "each member of a zip has its names, lines and stacks, after the zip is gone" {
	pack zip app.zip one.so two.so
	record -g -- ./runner pages app.zip 0.5 "${ENTRIES[@]}"
	rm app.zip one.so two.so
	assert_share 95 ';main;enter;in_(one|two)$'
	assert_named in_one "lib-image:$PWD/app.zip!/lib/one.so"
	assert_named in_two "lib-image:$PWD/app.zip!/lib/two.so"
	opannotate --session-dir="$SESSION" --source | grep -E '^ *[0-9]+ +[0-9.]+ :.*volatile int round'
	opannotate --session-dir="$SESSION" --assembly | grep '<in_two>:'

	oparchive --session-dir="$SESSION" -o kept
	rm -r "$SESSION"
	run -0 --separate-stderr opreport archive:kept -l
	[[ $output == *in_one* && $output == *in_two* ]]
}

@test "members are told apart in a tar that is mapped whole, and behind a program" {
	pack tar app.tar one.so two.so
	record -- ./runner whole app.tar 0.2 "${ENTRIES[@]}"
	assert_both
	assert_share 30 ';in_one$' "lib-image:*/app.tar!/lib/one.so,*/runner"

	cp runner bundle
	pack plain bundle one.so two.so
	record -- ./bundle pages bundle 0.2 "${ENTRIES[@]}"
	assert_both 'lib-image:*/bundle@0x*'
}

@test "an archive that was replaced before the recording gives the names of what runs" {
	build_member wrong
	pack zip app.zip one.so two.so
	spawn ./runner pages app.zip 1e9 "${ENTRIES[@]}"
	local pid=$!

	wait_for grep -q app.zip "/proc/$pid/maps"
	pack zip next.zip wrong.so
	mv next.zip app.zip
	start_daemon
	await_samples $pid
	end_workload $pid
	opcontrol --shutdown
	assert_both "tgid:$pid"
}
