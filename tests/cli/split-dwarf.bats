#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Inlined functions from .dwo files and packages (.dwp).

load common
load names

# build_library COMPILER FLAG...: lib.so, from two units with many inlined calls.
build_library() {
	"$1" -O2 -g -fPIC -D_GNU_SOURCE -I"$TOP_SRCDIR" "${@:2}" -c "$TOP_SRCDIR"/libutil/{escape,text}.c
	"$1" -shared -Wl,--build-id -o lib.so escape.o text.o
}

# describe_code: the inlined calls and the lines of every third byte of code in lib.so.
describe_code() {
	local offset size

	read -r offset size < <(readelf -SW lib.so | tr -d '[]' | awk '$2 == ".text" { print $5, $6 }')
	rm -rf "$SESSION/samples"
	make_profile <<-EOF
		event CYCLES 100000 cycles
		domain 0 testhost native
		image code file path=$PWD/lib.so
		$(seq -f '1 code@%.0f' $((0x$offset)) 3 $((0x$offset + 0x$size - 1)))
		slice 1000 1010
	EOF
	report --format=folded --inline 2>&1
	report -d -g --inline 2>&1
}

# expect_as_unsplit PACKER COMPILER FLAG...: with .dwo files, then with a package unless PACKER is "".
expect_as_unsplit() {
	build_library "${@:2}"
	describe_code >expected
	(($(grep -cF '_[i]' expected) > 10))
	build_library "${@:2}" -gsplit-dwarf
	describe_code | diff expected -
	[[ -n $1 ]] || return 0
	"$1" -e lib.so -o lib.so.dwp
	rm ./*.dwo
	describe_code | diff expected -
	objcopy --compress-debug-sections=zlib lib.so.dwp
	describe_code | diff expected -
	rm lib.so.dwp
}

# build_split FLAG...: app, with samples in its inlined loop.
build_split() {
	build_workload names/inlined.c app.o -c -gsplit-dwarf "$@"
	gcc -o app app.o
	record ./app
}

expect_inlined() {
	expect_name app 'innermost [inlined]' --inline "$@"
	run -1 grep 'inlined functions' errors
}

@test "split DWARF: GCC's gives what it does unsplit" {
	require_command dwp
	expect_as_unsplit dwp gcc -gdwarf-4
	expect_as_unsplit '' gcc -gdwarf-5 -fdebug-types-section -ffunction-sections
}

@test "split DWARF: clang's gives what it does unsplit" {
	require_command clang llvm-dwp
	expect_as_unsplit llvm-dwp clang -gdwarf-4 -ffunction-sections
	expect_as_unsplit llvm-dwp clang -gdwarf-5
	rm -f ./*.dwo
	build_library clang -gdwarf-5 -gsplit-dwarf=single
	describe_code | diff expected -
}

@test "split DWARF: a skeleton with inlined calls of its own has its lines" {
	require_command clang
	WORKLOAD_CC=clang build_split -gdwarf-4 -fsplit-dwarf-inlining
	expect_inlined
	report -d -g -i outer | grep -F "inlined.h:$(line_of inlined.h 'the loop')"
}

@test "split DWARF: files that have moved are found, and others are a warning" {
	build_split
	mkdir -p kept/below
	mv app.dwo kept/below
	expect_name app outer --inline
	grep 'warning: inlined functions may be missing .* app.dwo could not be found' errors
	expect_name app outer
	[[ ! -s errors ]]
	expect_inlined --image-path=kept

	build_workload names/inlined.c app.o -c -gsplit-dwarf -Dinnermost=renamed
	expect_name app outer --inline
	grep 'app.dwo is of another build' errors
	expect_inlined --image-path=kept

	head -c 200 kept/below/app.dwo >app.dwo
	expect_name app outer --inline
	grep 'app.dwo is truncated' errors
	rm app.dwo
	mkfifo app.dwo
	expect_inlined --image-path=kept
}

@test "split DWARF: an archive has the files, also those of a stripped program" {
	require_command dwp
	build_split -gdwarf-4
	oparchive --session-dir="$SESSION" -o single
	dwp -e app
	rm app.dwo
	split_debug app
	expect_inlined
	oparchive --session-dir="$SESSION" -o packed
	rm app app.dwp app.debug
	for archive in single packed; do
		opreport -l --inline "archive:$archive" | grep -F 'innermost [inlined]'
	done
}
