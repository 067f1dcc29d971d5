#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# The unnamed code of a stripped binary is split into functions by its unwind tables.

load common
load names

# build_stripped [FLAG...]: "app", and its twin "full". Sets HOT and MAIN to the placeholders.
build_stripped() {
	build_workload names/hot.c full "$@"
	strip -o app full
	HOT=app+$(address_of full hot) MAIN=app+$(address_of full main)
}

# stripped_profile [NAME]: 60 samples in hot(), 30 in main(), and 10 in _init(), which has no entry.
stripped_profile() {
	make_profile "$@" <<-EOF
		event CYCLES 100000 cycles
		domain 0 testhost native
		image app file path=$PWD/app
		40 app@$(offset_of full main 8);app@$(offset_of full hot) app=app
		20 app@$(offset_of full main 8);app@$(offset_of full hot 5) app=app
		30 app@$(offset_of full main 2) app=app
		10 app@$(offset_of full _init 1) app=app
		slice 1000 1010
	EOF
}

expect_split() {
	expect_rows --by=function "$@" <<-EOF
		60 60.0000 $HOT
		30 30.0000 $MAIN
		10 10.0000 (no symbols)
	EOF
}

@test "unnamed functions: --by shows each at its link address" {
	require_x86_64
	require_command ld.lld
	for flags in -pie -no-pie -m32 -fuse-ld=lld '-fno-pie -no-pie -fno-dwarf2-cfi-asm' \
		'-mcmodel=large -fno-dwarf2-cfi-asm'; do
		# shellcheck disable=SC2086 # a list of flags
		build_stripped $flags
		rm -rf "$SESSION"
		stripped_profile
		expect_split
	done
}

@test "unnamed functions: with .debug_frame alone, and with no sections at all" {
	require_command llvm-objcopy
	build_stripped -fno-asynchronous-unwind-tables
	strip --keep-section=.debug_frame -o app full
	stripped_profile
	expect_split

	build_stripped
	llvm-objcopy --strip-sections app
	rm -r "$SESSION"
	stripped_profile
	expect_split
}

@test "unnamed functions: the ranges of C++ are those that readelf lists" {
	build_workload names/templates.cc full -static-pie
	strip -o app full
	readelf --debug-dump=frames app >frames
	grep 'Augmentation: *"zPLR"' frames
	text=$(objdump -h app | awk '$2 == ".text" { print $4 }')
	sed -n 's/.* FDE .* pc=\(.*\)\.\.\(.*\)/\1 \2/p' frames | python3 -c '
import sys
for line in sys.stdin:
    start, end = (int(word, 16) for word in line.split())
    if start >= int(sys.argv[1], 16):
        print(f"1 app@{start:#x}\n1 app@{end - 1:#x}", file=sys.stderr)
        print(f"2 app+{start:#x}")' "$text" 2>samples | sort >expected
	printf '%s\n' 'event CYCLES 100000 cycles' 'domain 0 testhost native' \
		"image app file path=$PWD/app" "$(<samples)" 'slice 1000 1010' | make_profile
	(($(wc -l <expected) > 100))
	report -n --by=function | awk '{ print $1, $3 }' | sort | diff expected -
}

@test "unnamed functions: the released layouts keep one row, and all of it counts as unnamed" {
	build_stripped
	stripped_profile
	expect_rows -l <<<'100 100.000 (no symbols)'
	for format in --xml --format=folded --format=json; do
		report "$format" >output
		run -1 grep -F +0x output
	done
	report --explain | grep -F '100 of 100 samples (100.0 %) have no symbol'
	expect_split
	grep -F -- --explain errors
}

@test "unnamed functions: they are selected one by one, or all together" {
	build_stripped
	stripped_profile
	expect_rows --by=function "function:$HOT" <<<"60 100.000 $HOT"
	expect_rows -l "function:$HOT" <<<'60 100.000 (no symbols)'
	expect_rows -l 'function:app+*' <<<'90 100.000 (no symbols)'
	expect_split 'function:(no symbols)'
	expect_split -i '(no symbols)'
	expect_rows --by=function -i "$MAIN" <<<"30 100.000 $MAIN"
	expect_refusal 'no sample files found' -l 'function:app*'
	report -n --by=function --total | grep -E " 90 .* ${MAIN/+/.}$"
}

@test "unnamed functions: a diff compares them within one build only" {
	build_stripped
	stripped_profile before
	stripped_profile again
	report -n --by=function '{' session:before '}' '{' session:again '}' >output
	[[ $(awk '{ print $NF }' output | sort | xargs) == "$HOT $MAIN symbols)" ]]

	mkdir old
	mv app old
	build_stripped -O2
	stripped_profile after
	report -n --by=function --image-path=old '{' session:before '}' '{' session:after '}' >output 2>errors
	cat output errors
	[[ $(wc -l <output) -eq 1 && $(<output) == *'(no symbols)' ]]
	grep -F 'that of app is compared as a whole' errors
}

@test "unnamed functions: the page has each, marked as unnamed" {
	require_command jq
	build_stripped
	stripped_profile
	report --format=html | page_document |
		jq -r '.texts as $texts | .functions | range(0; length; 5) as $at |
			"\($texts[.[$at]]) \(.[$at + 2])"' | sort >output
	diff - output <<-EOF
		$HOT 2
		$MAIN 2
		null 2
	EOF
}

@test "unnamed functions: a recording finds the hot one" {
	build_stripped
	record ./app
	[[ $(report -n --by=function | awk '{ print $NF; exit }') == "$HOT" ]]
}
