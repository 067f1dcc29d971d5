#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Every tool's output file is the old one or the whole new one.

load common
load names

# The profile is of "app" and of 2,000 other functions. "whole" is its report, of some 100 KB, and
# out/file is a copy of "old".
setup() {
	common_setup
	build_workload names/hot.c app
	make_profile <<-EOF
		event CYCLES 100000 cycles
		domain 0 testhost native
		image app file path=$PWD/app
		image other file path=/gone/other
		100 app@$(offset_of app hot) app=app
		$(seq -f '1 other:function%g app=other' 2000)
		slice 1000 1010
	EOF
	LIST=(opreport --session-dir="$SESSION" -l)
	"${LIST[@]}" >whole
	mkdir out
	seq 3000 >old
	cp old out/file
}

# With a limit on the size of files, a write either kills or fails, at a known byte. Messages go
# through the pipe of `run`, which has no limit.
killed_after() { (ulimit -c 0 -f "$1" && exec env --default-signal=XFSZ "${@:2}"); }
full_after() { (ulimit -f "$1" && exec env --ignore-signal=XFSZ "${@:2}"); }

# Without its capabilities, root is held to a file's mode as anyone is.
as_plain_user() {
	if ((EUID)); then "$@"; else setpriv --bounding-set=-all --inh-caps=-all "$@"; fi
}

# The names and contents of all files in "out".
contents() {
	find out ! -type d -exec cksum {} + | sort
}

# expect_untouched KB COMMAND...: neither a kill nor a failure after so many KB changes a file.
expect_untouched() {
	contents >before
	run "-$((128 + $(kill -l XFSZ)))" killed_after "$@"
	contents | diff before -
	run -1 full_after "$@"
	[[ $output == *' error: cannot '*'out/'*'File too large'* ]]
	contents | diff before -
}

# on_small_disk SCRIPT: runs it where "out" is a disk of 64 KB, with the report's command in "$@".
on_small_disk() {
	unshare -m mount -t tmpfs none out || skip "cannot mount in a private namespace"
	unshare -m bash -exc "mount -t tmpfs -o size=64k none out; cp old out/file; $1" \
		bash "${LIST[@]}"
}

@test "output: a report of any format that is stopped halfway leaves the old file, or none" {
	for format in -l --xml --format={folded,json,pprof,html} '--by=function --format=csv'; do
		for file in out/file out/new; do
			# shellcheck disable=SC2086
			expect_untouched 4 opreport --session-dir="$SESSION" $format -o "$file"
		done
	done
	"${LIST[@]}" -o out/file
	cmp whole out/file
	[[ $(ls -A out) == file ]]
}

@test "output: so do opgprof and opannotate" {
	expect_untouched 0 opgprof --session-dir="$SESSION" app -o out/file
	opannotate --session-dir="$SESSION" -s -o out app
	[[ -s out$NAMES/hot.c ]]
	expect_untouched 0 opannotate --session-dir="$SESSION" -s -o out app
}

@test "output: oparchive leaves no part of a binary or of a segment" {
	mkdir -p "out$PWD"
	cp old "out$PWD/app"
	expect_untouched 4 oparchive --session-dir="$SESSION" -o out
	run -1 full_after 1 oparchive --session-dir="$SESSION" -o out other
	[[ $output == *'00000001.seg: File too large'* ]]
	contents | diff before -
}

@test "output: ocount keeps the old counts until it has new ones" {
	require_perf
	expect_untouched 0 ocount -e TIMER -f out/file true
	run -1 ocount -e TIMER -f out/file ./no-such-program
	ocount -e TIMER -b -f out/file cp out/file seen
	cmp old seen
	grep -q '^TIMER,' out/file
}

@test "output: ocount's intervals can be followed in a file that is already open" {
	require_perf
	exec {follower}<out/file
	spawn sleep 600
	spawn ocount -e TIMER -b -i 100 -f out/file -p $!
	wait_for grep -q '^TIMER,' "/dev/fd/$follower"
	kill -0 $!
}

@test "output: a full disk leaves the old file, also one that must be written in place" {
	# shellcheck disable=SC2016
	on_small_disk '
		"$@" -o out/file 2>errors && exit 1
		cmp old out/file
		ln out/file out/twin
		"$@" -o out/file 2>>errors && exit 1
		cmp old out/file
		[[ $(ls -A out | xargs) == "file twin" ]]'
	(($(grep -c 'cannot write out/file: No space left on device$' errors) == 2))
}

@test "output: a mounted file is written through" {
	cp old mounted
	# shellcheck disable=SC2016
	on_small_disk '
		mount --bind mounted out/file
		"$@" -o out/file app
		[[ $(ls -A out) == file ]]'
	"${LIST[@]}" app | cmp - mounted
}

@test "output: links, pipes, devices and descriptors stay what they are" {
	mkdir links
	ln -s ../out/file links/first
	ln -s first links/second
	ln -s "$PWD/out/new" links/dangling
	for link in links/second links/dangling; do
		expect_untouched 4 "${LIST[@]}" -o "out/../$link"
		"${LIST[@]}" -o "$link"
		[[ -L $link ]]
	done
	cmp whole out/file
	cmp whole out/new

	cp old out/file
	ln out/file out/twin
	expect_untouched 4 "${LIST[@]}" -o out/file
	"${LIST[@]}" -o out/file
	cmp whole out/twin

	mkfifo pipe
	spawn "${LIST[@]}" -o pipe
	timeout 120 cmp whole pipe
	[[ -p pipe ]]
	"${LIST[@]}" -o /dev/stdout | cmp whole -
	exec {held}>redirected
	"${LIST[@]}" -o /dev/stdout >&"$held"
	cmp whole "/dev/fd/$held"

	ln -s loop loop
	expect_refusal 'cannot write loop: Too many levels' -o loop
	expect_refusal 'cannot write out: Is a directory' -o out
	expect_refusal 'cannot write out/: Is a directory' -o out/
}

@test "output: a file keeps its mode and attributes, and a new one follows the umask" {
	chmod 604 out/file
	python3 -c 'import os; os.setxattr("out/file", "user.mark", b"kept")' ||
		skip "the file system has no extended attributes"
	exec {reader}<out/file
	umask 027
	"${LIST[@]}" -o out/file
	"${LIST[@]}" -o out/new
	[[ $(stat -c %a out/file out/new | xargs) == '604 640' ]]
	python3 -c 'import os; assert os.getxattr("out/file", "user.mark") == b"kept"'
	cmp old - <&"$reader"
}

@test "output: the file's mode says whether it may be written, and not the folder's" {
	chmod 444 out/file
	fails_with 'cannot write out/file: Permission denied' as_plain_user "${LIST[@]}" -o out/file
	chmod 644 out/file
	chmod 555 out
	run -1 as_plain_user bash -c 'ulimit -f 4 && trap "" XFSZ && exec "$@"' - "${LIST[@]}" -o out/file
	cp out/file after-failure
	run as_plain_user "${LIST[@]}" -o out/file
	chmod 755 out
	cmp old after-failure
	((status == 0))
	cmp whole out/file
}

@test "output: a file keeps its owner, and a stranger's link in a shared folder is refused" {
	require_root
	for runner in env as_plain_user; do
		install -m 666 -o 65534 -g 65533 old out/file
		"$runner" "${LIST[@]}" -o out/file
		cmp whole out/file
		[[ $(stat -c '%u %g %a' out/file) == '65534 65533 666' ]]
	done
	chmod 1777 out
	ln -s ../victim out/planted
	chown -h 65534 out/planted
	expect_refusal "planted is another user's link" -o out/planted
	[[ ! -e victim ]]
}

@test "output: without O_TMPFILE the draft has a name, and only a kill leaves it" {
	build_workload no-tmpfile.c no-tmpfile
	run -1 full_after 4 ./no-tmpfile "${LIST[@]}" -o out/file
	[[ $(ls -A out) == file ]]
	run "-$((128 + $(kill -l XFSZ)))" killed_after 4 ./no-tmpfile "${LIST[@]}" -o out/file
	cmp old out/file
	rm out/.draft-*
	for file in out/file out/new; do
		./no-tmpfile "${LIST[@]}" -o "$file"
		cmp whole "$file"
	done
	[[ $(stat -c %a out/file out/new | xargs) == '644 644' && $(ls -A out) == $'file\nnew' ]]
}
