#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# The judge is the real gprof.

load common
load names

setup() {
	common_setup
	require_command gprof
}

export_gmon() {
	opgprof --session-dir="$SESSION" "$@"
}

# flat_profile BINARY [GMON]: "COUNT NAME" for each function with samples.
flat_profile() {
	gprof -b -p --no-demangle "$1" "${2:-gmon.out}" |
		awk '$3 ~ /^[0-9.]+$/ && $3 > 0 { printf "%d %s\n", $3, $NF }' | sort
}

@test "opgprof: gprof's flat profile is opreport's, for 64 and 32 bits" {
	require_x86_64
	for width in -m64 -m32; do
		build_workload names/hot.c app "$width" -DSCOPE=
		./app || skip "this kernel runs no 32-bit programs"
		record ./app
		export_gmon
		diff <(rows_of app | grep -v '@plt\|(no symbols)\|thunk' | sort) \
			<(flat_profile app | grep -v thunk)
		flat_profile app | grep -E '^[0-9]{3,} hot$'
	done
}

@test "opgprof: counts above 16 bits, functions at odd addresses, arcs and the threshold" {
	require_x86_64
	cat >app.s <<-'EOF'
		.globl first, second, third
		.type first, @function; .type second, @function; .type third, @function
		first:	nop; nop; ret; .size first, 3
		second:	nop; nop; nop; ret; .size second, 4
		third:	nop; nop; nop; ret; .size third, 4
	EOF
	gcc -nostdlib -static -Wl,-efirst -o app app.s
	old_samples "$PWD/app" "$PWD/app" 0x1000=65535 0x1002=2 0x1003=5000000 0x1006=11 0x1007=13
	CALLEE=$PWD/app old_samples "$PWD/app" "$PWD/app" 0x1001:0x1004=70000
	export_gmon -o all.out
	diff - <(flat_profile app all.out) <<-EOF
		13 third
		5000011 second
		65537 first
	EOF
	gprof -b -q app all.out | grep -E '70000/70000 +first'
	export_gmon -t 50
	[[ $(flat_profile app) == '5000011 second' ]]
}

@test "opgprof: arcs from recorded stacks" {
	build_workload names/hot.c app -O0 -DSCOPE=
	record -g ./app
	export_gmon ./app
	gprof -b -q app | grep -E '[0-9]{3,}/[0-9]+ +main'
}

@test "opgprof: it takes one binary and one event" {
	build_workload names/hot.c one
	cp one two
	for name in one two; do
		old_samples "$PWD/$name" "$PWD/$name" "$(address_of one hot)=5"
	done
	fails_with 'gprof takes one binary' export_gmon
	EVENT=INST_RETIRED old_samples "$PWD/one" "$PWD/one" "$(address_of one hot)=9"
	fails_with 'gprof takes one event' export_gmon ./one
	[[ ! -e gmon.out ]]
	export_gmon ./one event:INST_RETIRED
	[[ $(flat_profile one) == '9 hot' ]]
	fails_with 'cannot write nowhere/out' export_gmon ./two -o nowhere/out
}
