#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# A report is right after the binary is gone. Each "wrong" build has its function at the same address.

load common
load attribution

setup() {
	common_setup
	build_spender program right
	build_spender decoy wrong
}

# finish PID: ends it and the recording.
finish() {
	await_samples "$1"
	end_workload "$1"
	opcontrol --shutdown
}

@test "a binary that was deleted before the recording is named, and copied once" {
	cp program original
	cp program twin
	spawn ./twin
	wait_for test twin -ef "/proc/$!/exe"
	spawn ./program
	wait_for test program -ef "/proc/$!/exe"
	rm program twin
	start_daemon
	await_samples "${SPAWNED[0]}"
	finish $!
	assert_named right "tgid:$!"
	assert_named right "tgid:${SPAWNED[0]}"
	is_captured original
	[[ $(find "$SESSION" -name "*-$(stat -c %s original)-*" | wc -l) == 1 ]]
}

@test "a binary that is upgraded after its first samples keeps its names, build-id or not" {
	for flag in --build-id --build-id=none; do
		build_spender program right "-Wl,$flag"
		build_spender decoy wrong "-Wl,$flag"
		start_daemon
		spawn ./program
		await_samples $!
		mv decoy program
		finish $!
		assert_named right "tgid:$!"
	done
}

@test "a library that is upgraded while it is loaded keeps its names" {
	build_spender libwork.so right -shared -fPIC
	build_spender decoy.so wrong -shared -fPIC
	gcc -o user -L. -lwork -Wl,-rpath,"$PWD"
	spawn ./user
	wait_for grep -q libwork "/proc/$!/maps"
	mv decoy.so libwork.so
	start_daemon
	finish $!
	assert_named right "tgid:$!"
}

@test "each build that runs from one path has its own names" {
	cp program original
	start_daemon
	spawn ./program
	await_samples $!
	rm program
	end_workload $!
	build_spender program later
	spawn ./program
	finish $!
	assert_named right "tgid:${SPAWNED[0]}"
	assert_named later "tgid:$!"
}

@test "a binary that is rebuilt after the recording never lends its names" {
	record -- ./program 0.1
	assert_named right
	cp decoy program
	assert_named right
	# The daemon keeps no copy of such a file.
	rm -r "$SESSION/samples/current/binaries"
	run -0 --separate-stderr opreport --session-dir="$SESSION" -l
	# shellcheck disable=SC2154 # run sets $stderr.
	[[ $output == *'(no symbols)'* && $output != *wrong* && $stderr == *program* ]]
}

# record_and_delete: of program, whose copy is then $COPY. It is kept as "original".
record_and_delete() {
	record -- ./program 0.1
	mv program original
	COPY=$(echo "$SESSION"/samples/current/binaries/*-"$(stat -c %s original)"-*)
}

@test "a copy is packed, and every tool unpacks it" {
	record_and_delete
	(($(stat -c %s "$COPY") < $(stat -c %s original) / 2))
	zstd -dcq <"$COPY" | cmp original
	assert_named right
	opreport --session-dir="$SESSION" -X -d -i right | grep '^<bytes '
	opannotate --session-dir="$SESSION" -a -i right | grep '<right>:'
	oparchive --session-dir="$SESSION" -o archive
	cmp original "archive$PWD/program"
}

@test "a copy that is not packed serves too" {
	record_and_delete
	cp original "$COPY"
	assert_named right
}

@test "a packed copy that is cut short, damaged or endless is called so" {
	record_and_delete
	head -c -1 "$COPY" >short
	{ head -c -4 "$COPY" && printf '%s' 0000; } >altered
	head -c 257M /dev/zero | zstd -1q >endless
	for kind in 'short:is truncated' 'altered:is damaged' 'endless:unpacks to more than'; do
		cp "${kind%:*}" "$COPY"
		run -0 --separate-stderr opreport --session-dir="$SESSION" -l
		# shellcheck disable=SC2154 # run sets $stderr.
		[[ $output != *right* && $stderr == *"no symbols for $PWD/program: $COPY ${kind#*:}"* ]]
	done
	mkdir kept
	cp original kept/program
	assert_named right --image-path=kept
}

@test "a program that runs from a memfd is named" {
	build_workload lifecycle.c lifecycle
	start_daemon
	spawn ./lifecycle memfd ./program
	await_samples $!
	rm program
	finish $!
	assert_named right "tgid:$!"
}

@test "a container's binary is named after it is gone, and never by the host's file at its path" {
	require_namespaces
	mkdir bin
	cp decoy bin/app
	start_daemon
	spawn unshare --mount sh -c 'mount -t tmpfs none bin && mv program bin/app && exec bin/app'
	finish $!
	assert_named right "tgid:$!"
}

@test "a chroot's binary is named after it is gone, older than the recording or not" {
	require_root
	mkdir -p "older$PWD" "newer$PWD"
	build_spender "older$PWD/app" first -static
	build_spender "newer$PWD/app" other -static
	build_spender app wrong -static
	spawn chroot older "$PWD/app"
	wait_for test "older$PWD/app" -ef "/proc/$!/exe"
	start_daemon
	spawn chroot newer "$PWD/app"
	await_samples "${SPAWNED[0]}"
	finish $!
	end_workload "${SPAWNED[0]}"
	rm -r older newer
	assert_named first "tgid:${SPAWNED[0]}"
	assert_named other "tgid:$!"
}

@test "a container's process that is gone before it is seen is found through its parent" {
	require_namespaces
	mkdir bin
	mkfifo go
	cp decoy bin/app
	start_daemon --cpu-buffer-size=100000
	spawn unshare --mount sh -c \
		'mount -t tmpfs none bin; mv program bin/app; read -r _ <go; bin/app 0.3; :>ran; read -r _ <go'
	kill -STOP "$(<"$SESSION/lock")"
	echo >go
	wait_for test -e ran
	kill -CONT "$(<"$SESSION/lock")"
	opcontrol --shutdown
	assert_named right "image:$PWD/bin/app"
}

@test "a saved profile and the one after it each have their copy" {
	spawn ./program
	wait_for test program -ef "/proc/$!/exe"
	rm program
	start_daemon
	await_samples $!
	opcontrol --save=earlier
	finish $!
	assert_named right "tgid:$!" session:earlier
	rm -r "$SESSION/samples/earlier"
	assert_named right "tgid:$!"
}

@test "one user's padded, deleted programs leave room for another's copy" {
	require_command setpriv
	mkdir -m 777 theirs
	# Copies get 64 MiB, which would hold these four and not root's.
	truncate -s 7M program
	for i in 1 2 3 4; do
		build_spender "theirs/padded$i" "padded$i"
		truncate -s 15M "theirs/padded$i"
	done
	start_daemon --max-size=128M --image="$PWD/*"
	for i in 1 2 3 4; do
		spawn setpriv --reuid=60002 --regid=60002 --clear-groups "theirs/padded$i"
		wait_for test "theirs/padded$i" -ef "/proc/$!/exe"
		rm "theirs/padded$i"
		wait_for has_samples 20 "tgid:$!"
		end_workload $!
	done
	spawn ./program
	wait_for test program -ef "/proc/$!/exe"
	rm program
	finish $!
	assert_named right "tgid:$!"
	run -0 opreport --session-dir="$SESSION" -l "tgid:${SPAWNED[3]}"
	[[ $output == *'user 60002 exceeded its share of the room for copies'* ]]
	run -0 --separate-stderr opreport --session-dir="$SESSION" --explain "tgid:${SPAWNED[3]}"
	[[ $output == *'user 60002 exceeded'* ]]
}

require_fuse() {
	require_namespaces
	[[ -c /dev/fuse ]] || skip "needs FUSE"
	build_workload fuse-run.c fuse-run
	mkdir mount
}

@test "a binary on a FUSE mount is named after the mount is gone" {
	require_fuse
	start_daemon
	spawn unshare --mount ./fuse-run program mount
	finish $!
	rm program
	assert_named right "tgid:$!"
}

@test "a FUSE server that never answers does not stop the recording" {
	require_fuse
	start_daemon
	spawn unshare --mount ./fuse-run decoy mount "$(<"$SESSION/lock")"
	await_samples $!
	spawn ./program
	await_samples $!
	assert_named right "tgid:$!"
	run -0 opreport --session-dir="$SESSION" --explain "tgid:${SPAWNED[0]}"
	[[ $output == *'did not answer'* ]]
}

@test "one user's stalled FUSE mount does not keep the recorder from another's" {
	require_fuse
	require_command setpriv
	start_daemon
	spawn setpriv --ruid=60002 unshare --mount ./fuse-run decoy mount "$(<"$SESSION/lock")"
	await_samples $!
	spawn unshare --mount ./fuse-run program mount
	await_samples $!
	rm program
	assert_named right "tgid:$!"
	run -0 opreport --session-dir="$SESSION" --explain "tgid:${SPAWNED[0]}"
	[[ $output == *'did not answer'* ]]
}
