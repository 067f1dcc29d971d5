#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# libbfd is told the format of every file, also of another CPU's, and never tries all that it knows.

load common
load names

# build_for CPU: app, with samples in hot().
build_for() {
	require_command clang ld.lld
	clang --target="$1-linux-gnu" -w -nostdlib -static -fuse-ld=lld -mno-relax -o app -x c - \
		<<<'int cold(int x) { return x; } int hot(int x) { return x * 3; } void _start(void) {}'
	sample_at app hot 4
}

@test "other CPUs: functions are named, in both sizes and byte orders" {
	for cpu in aarch64 aarch64_be riscv32 riscv64 powerpc armv7; do
		build_for "$cpu"
		# libbfd goes by this variable only when it is left to choose.
		GNUTARGET=none-such expect_sampled_quietly hot
	done
}

@test "other CPUs: a file that libbfd refuses costs one warning, which is ours" {
	build_for riscv64
	cp app sound
	table=$(readelf -h app | awk '/Start of section headers/ { print $5 }')
	index=$(readelf -SW app | tr -d '[]' | awk '$2 == ".comment" { print $1 }')
	# Its name then lies beyond the table of names.
	printf '\x45\x23\x01\x00' | dd of=app seek=$((table + index * 64)) bs=1 conv=notrunc status=none
	SAMPLED=app sample_at sound hot 4
	expect_sampled '(no symbols)'
	diff -u - errors <<-EOF
		warning: cannot read $PWD/app: it is damaged, or is a kind of ELF file that libbfd does not know
		warning: 100.0 % of the samples have no symbol; opreport --explain says why
	EOF
}
