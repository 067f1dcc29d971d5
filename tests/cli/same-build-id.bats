#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Two builds with one build-id never lend each other names, and the twins of one build still serve.

load common
load names

# build_as OUTPUT NAME [FLAG...]: with names of one length, the builds have one size too.
build_as() {
	build_workload names/hot.c "$1" "-DNAME=\"$2\"" -Wl,--build-id=0x0123456789abcdef "${@:3}"
}

expect_refused() {
	expect_sampled '(no symbols)' "$@"
	grep 'warning: .* is of another build: it has the same build-id, but' errors
}

@test "same build-id: a function that is renamed, local, global or exported" {
	for flags in -pie -DSCOPE= '-DSCOPE= -static' '-DSCOPE= -m32'; do
		[[ $flags != *-m32 || $(uname -m) == x86_64 ]] || continue
		# shellcheck disable=SC2086 # a list of flags
		build_as app former $flags && sample_at app former && build_as app latter $flags
		expect_refused
	done
	build_as full former -DSCOPE= -rdynamic
	strip -o app full
	SAMPLED=app sample_at full former
	build_as app latter -DSCOPE= -rdynamic -s
	expect_refused
}

@test "same build-id: other code, even if the time is the same" {
	build_as full former
	strip -o app full
	touch -d @1000000000 app
	SAMPLED=app sample_at full former
	build_as app former -O0
	touch -d @1000000000 app
	expect_refused
}

@test "same build-id: wherever the other build lies, the search goes on to the right one" {
	build_as app former
	sample_at app former
	mkdir -p right wrong/.build-id/01 "root$PWD" "$SESSION/samples/current/binaries"
	mv app right
	build_as other latter
	for place in app wrong/app "root$PWD/app" wrong/.build-id/01/23456789abcdef{,.debug} \
		"$SESSION/samples/current/binaries/0123456789abcdef-$(stat -c %s other)"; do
		cp other "$place"
	done
	expect_sampled '(no symbols)' --root=root --image-path=wrong
	expect_sampled_quietly former --root=root --image-path=wrong,right
	strip -o app right/app
	expect_refused --image-path=wrong
	expect_sampled_quietly former --image-path=wrong,right
}

@test "same build-id: copies, stripped twins and debug files serve without a word" {
	for linker in bfd gold lld; do
		require_command "ld.$linker"
		build_as app former "-fuse-ld=$linker"
		sample_at app former
		mkdir -p kept
		cp app kept/app
		touch -d tomorrow app
		expect_sampled_quietly former
		for how in --strip-debug --compress-debug-sections; do
			objcopy "$how" kept/app app
			expect_sampled_quietly former
		done
		for how in --strip-all --discard-all; do
			strip "$how" -o app kept/app
			expect_sampled_quietly former --image-path=kept
		done
		cp kept/app app
		split_debug app
		expect_sampled_quietly former
		SAMPLED=app sample_at kept/app former
		expect_sampled_quietly former
		rm app.debug
		expect_sampled_quietly former --image-path=kept
	done
}

@test "same build-id: the debug file of a later build does not name a stripped program" {
	build_as full former
	cp full app
	split_debug app
	SAMPLED=app sample_at full former
	cp app recorded
	build_as app latter
	split_debug app
	expect_refused

	# Alone, such a file cannot be told from one that was packed afterwards.
	cp recorded app
	expect_sampled latter
	grep "warning: the names from $PWD/app.debug may be those of another build" errors
}

@test "same build-id: what cannot be told for sure is a warning" {
	build_as app former
	sample_at app former
	strip --strip-symbol=idle_after app
	expect_sampled former
	grep 'warning: the names from .* may be .* more or fewer symbols' errors

	build_as app former
	sample_at app former 0 no-fingerprint=1
	expect_sampled_quietly former
	build_as app latter
	touch -d tomorrow app
	expect_sampled latter
	grep 'warning: the names from .* may be .* has changed since the recording' errors

	sample_at app latter
	{ echo && cat "$NAMES/hot.c"; } >moved.c
	gcc -O1 -g -DNAME='"latter"' -Wl,--build-id=0x0123456789abcdef -x c -o new moved.c
	mv new app
	expect_sampled_quietly latter
	report -l -g 2>&1 | grep 'warning: the lines from .* may be those of another build'
}

@test "same build-id: two builds in one profile, its archive and a diff keep their own names" {
	require_perf
	build_as first former
	build_as second latter
	[[ $(stat -c %s first) == "$(stat -c %s second)" ]]
	cp first app
	operf --source=perf -d "$SESSION" ./app
	cp second app
	operf --source=perf -d "$SESSION" ./app
	report -l -n '{' session:previous '}' '{' '}' >rows
	grep -E -- '--- .* former$' rows
	grep -E -- '\+\+\+ .* latter$' rows

	cp first app
	operf --source=perf -d "$SESSION" --append ./app
	build_as app unused
	oparchive --session-dir="$SESSION" -o ark
	for profile in --session-dir="$SESSION" archive:ark; do
		opreport -l "$profile" 2>errors | tee rows
		grep -w former rows
		grep -w latter rows
		run -1 grep -e unused -e "$PWD/app" rows errors
	done
}
