#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# A file of DWARF that is cut short during a report costs its lines, and no more.

load common
load names

setup() {
	common_setup
	build_workload mishaps.c mishaps.so -shared -fPIC
}

# expect_survival FILE CALL COMMAND...: FILE is emptied at that call for a unit, once when it is
# small enough to be read and once when it is mapped. With it whole, the output has a line.
expect_survival() {
	local size

	cp "$1" sound
	for size in +0 +20M; do
		cp sound "$1"
		truncate -s "$size" "$1"
		sample_at app outer 4
		"${@:3}" --session-dir="$SESSION" | grep 'inlined\.[ch]:[0-9]'
		CUT=$1 CUT_AT=$2 with_mishaps "${@:3}" --session-dir="$SESSION" >output 2>errors ||
			{ cat errors && false; }
		cat output errors
		[[ ! -s $1 ]]
		grep -q "^warning: no source lines from .*/$1 changed while it was being read" errors
		grep -q outer output
		run -1 grep 'inlined\.[ch]:[0-9]' output
	done
	cp sound "$1"
}

@test "changing files: a program's own DWARF" {
	build_workload names/inlined.c app
	expect_survival app 1 opreport -l -g --inline
}

@test "changing files: a debug file, in opreport and in opannotate's own reading" {
	build_workload names/inlined.c app
	cp app twin
	objcopy --only-keep-debug twin app.debug
	strip -g app
	mkdir -p ".build-id/$(build_id_of app | cut -c-2)"
	debug=.build-id/$(build_id_of app | sed 's|..|&/|').debug
	mv app.debug "$debug"
	expect_survival "$debug" 1 opreport -l -g --image-path="$PWD"
	expect_survival "$debug" 3 opannotate -a --objdump-params=-l --image-path="$PWD"
}

@test "changing files: the file that dwz shares" {
	require_command dwz
	build_workload names/inlined.c app
	cp app twin
	dwz -m shared -M shared app twin
	expect_survival shared 1 opreport -l -g --inline
}

@test "changing files: split DWARF, alone and in a package" {
	require_command dwp
	build_workload names/inlined.c app.o -c -gsplit-dwarf -gdwarf-4
	gcc -o app app.o
	# The first call is for the skeleton, and the second when the file is found.
	expect_survival app.dwo 3 opreport -l -g --inline
	dwp -e app -o app.dwp
	rm app.dwo
	expect_survival app.dwp 3 opreport -l -g --inline
}

@test "changing files: the unwind table that tells where a label's code ends" {
	cat >label.s <<-EOF
		.globl main
		main: .cfi_startproc; nop; ret; .cfi_endproc
		.section .note.GNU-stack
	EOF
	cc -o app label.s
	sample_at app main
	opreport --session-dir="$SESSION" -l | grep -w main
	CUT_FRAMES=app with_mishaps opreport --session-dir="$SESSION" -l >output 2>errors
	grep -q 'app changed while it was being read' errors
	run -1 grep -w main output
}
