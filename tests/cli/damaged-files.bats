#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# A damaged file is called damaged and not stripped, and a sound copy goes before it.

load common
load names

prepare() {
	require_x86_64
	mkdir sound
	build_workload names/hot.c sound/lib.so -shared -fPIC -DLIBRARY "$@"
	cp -p sound/lib.so .
	sample_at lib.so hot
}

# expect_cause PATTERN: both --explain and a warning give it.
expect_cause() {
	report --explain 2>errors | tee output
	cat errors
	grep -E "cause: .*$1" output
	grep -E "warning: .*$1" errors
}

# expect_damage PATTERN: of lib.so, which is then made sound again.
expect_damage() {
	expect_cause "lib.so $1"
	run -1 grep stripped output
	expect_sampled_quietly hot --image-path=sound
	cp -p sound/lib.so .
}

# overwrite OFFSET SIZE BYTE: in lib.so. The byte is octal.
overwrite() {
	head -c $(($2)) /dev/zero | tr '\0' "\\$3" |
		dd of=lib.so seek=$(($1)) oflag=seek_bytes conv=notrunc status=none
}

# section NAME: sets INDEX, OFFSET and SIZE.
section() {
	read -r INDEX _ _ _ OFFSET SIZE _ < <(readelf -SW lib.so | tr -d '[]' | grep -F " $1 ")
	OFFSET=0x$OFFSET SIZE=0x$SIZE
}

@test "damage: a library that is cut short anywhere, with a build-id or without" {
	for id in sha1 none; do
		prepare "-Wl,--build-id=$id"
		whole=$(stat -c %s lib.so)
		for size in $((whole - 1)) $((whole / 2)) 1000 100; do
			truncate -s "$size" lib.so
			expect_damage "is truncated: it has $size of its $whole bytes"
		done
		truncate -s 30 lib.so
		expect_damage 'is truncated'
		truncate -s 0 lib.so
		expect_damage 'is empty'
		rm -r sound
	done
}

@test "damage: headers and symbol tables that are overwritten" {
	prepare
	table=$(readelf -h lib.so | awk '/Start of section headers/ { print $5 }')
	for byte in 000 377; do
		overwrite "$table" $(($(stat -c %s lib.so) - table)) "$byte"
		expect_damage 'is damaged: its table of sections'
		section .symtab
		overwrite "$OFFSET" "$SIZE" "$byte"
		expect_damage 'is damaged: a symbol table'
		overwrite $((table + INDEX * 64 + 4)) 4 "$byte"
		expect_damage 'is damaged: its .symtab'
		overwrite $((table + INDEX * 64 + 40)) 4 "$byte"
		expect_damage 'is damaged: a symbol table has no strings'
		overwrite 4 3 "$byte"
		expect_damage 'is damaged: its ELF header'
	done
	overwrite $((table + INDEX * 64 + 27)) 1 177
	expect_damage 'is truncated or damaged: its section .symtab'
	section .strtab
	for byte in 000 377; do
		overwrite "$OFFSET" "$SIZE" "$byte"
		expect_damage 'is damaged: a symbol table'
	done
}

@test "damage: a library that was already truncated when it ran" {
	prepare
	truncate -s -100 lib.so
	SAMPLED=lib.so sample_at sound/lib.so hot
	expect_damage 'is truncated'
}

@test "damage: a debug file that is truncated, empty or of another build" {
	prepare
	split_debug lib.so
	truncate -s -100 lib.so.debug
	expect_cause 'lib.so.debug is truncated'
	truncate -s 0 lib.so.debug
	expect_cause 'lib.so.debug is empty'
	build_workload names/hot.c lib.so.debug
	expect_cause 'lib.so.debug is of another build'
}
