#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Kernels as ELF files, made by the real linker and objcopy.

load common

PATH=$TOP_BUILDDIR/tests/cli:$PATH

FUNCTIONS='ffffffff81000000 10 sized
ffffffff81000020 20 sizeless
ffffffff81100000 8 early'

# link_kernel OUTPUT BUILD_ID
link_kernel() {
	require_command as ld objcopy
	as -o tiny.o "$TOP_SRCDIR/tests/workloads/tiny-kernel.s"
	ld -o "$1" tiny.o -e sized --build-id="$2" -Ttext=0xffffffff81000000 \
		--section-start=.init.text=0xffffffff81100000 -Ttext-segment=0xffffffff80000000
}

# split_kernel FILE: moves its symbols to FILE.debug.
split_kernel() {
	objcopy --only-keep-debug "$1" "$1.debug"
	objcopy --strip-all --add-gnu-debuglink="$1.debug" "$1"
}

@test "an ELF kernel gives its functions, and no labels, markers or data" {
	link_kernel vmlinux sha1
	run -0 kernel-symbols vmlinux
	[ "$output" = "$FUNCTIONS" ]
	gzip vmlinux
	run -0 kernel-symbols vmlinux.gz
	[ "$output" = "$FUNCTIONS" ]
}

@test "a relocatable file with placed sections, as OProfile's PID.jo is, gives the same" {
	link_kernel vmlinux none
	objcopy --change-section-address .text=0xffffffff81000000 \
		--change-section-address .init.text=0xffffffff81100000 tiny.o placed.o
	run -0 kernel-symbols placed.o
	[ "$output" = "$FUNCTIONS" ]
}

@test "a split debug file is read directly, or through the kernel's debuglink" {
	for id in sha1 none; do
		link_kernel vmlinux "$id"
		split_kernel vmlinux
		run -0 kernel-symbols vmlinux.debug
		[ "$output" = "$FUNCTIONS" ]
		run -0 kernel-symbols vmlinux
		[ "$output" = "$FUNCTIONS" ]
		mkdir -p .debug
		mv vmlinux.debug .debug
		run -0 kernel-symbols vmlinux
		[ "$output" = "$FUNCTIONS" ]
	done
}

@test "the debug file of another build is not used" {
	link_kernel other 0x2222
	for id in 0x1111 none; do
		link_kernel vmlinux "$id"
		split_kernel vmlinux
		objcopy --only-keep-debug other vmlinux.debug
		run -1 kernel-symbols vmlinux
		[ "$output" = "cannot take symbols from vmlinux: it is stripped of its symbols" ]
	done
}

@test "a split debug file is found by build-id" {
	[ -d /usr/lib/debug ] || skip "there is no /usr/lib/debug to mount over"
	unshare -rm true || skip "cannot make a mount namespace"
	link_kernel vmlinux 0x12345678
	split_kernel vmlinux
	mkdir -p debug/.build-id/12
	mv vmlinux.debug debug/.build-id/12/345678.debug
	run -0 unshare -rm sh -c 'mount --bind debug /usr/lib/debug && kernel-symbols vmlinux'
	[ "$output" = "$FUNCTIONS" ]
}

@test "an ELF kernel that was cut short is called so" {
	link_kernel vmlinux sha1
	truncate -s 4096 vmlinux
	run -1 kernel-symbols vmlinux
	[[ $output == *"vmlinux: it is an ELF file that was cut short" ]]
}
