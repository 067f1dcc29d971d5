#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Every byte of each linker's PLTs has a name, and each call leads to the stub of its function.

load common
load names

# profile_of ADDRESS...: one sample at each, in the code of "app".
profile_of() {
	local address shift_by=$(($(offset_in app "$1") - $1))

	rm -rf "$SESSION"
	{
		printf '%s\n' 'event CYCLES 100000 cycles' 'domain 0 testhost native' \
			"image app file path=$PWD/app"
		printf '%s\n' "$@" | awk -v by="$shift_by" '{ print "1 app@" $1 + by }'
		echo 'slice 1000 1010'
	} | make_profile
}

# expect_stubs SHARED FLAG...: SHARED is the name of the code that all stubs use.
expect_stubs() {
	local name address size calls=() bytes=()

	echo "== ${*:2}"
	build_workload names/imports.c imports.so -w -nostdlib "${@:2}" -fPIC -shared -DLIBRARY
	build_workload names/imports.c full -w -nostdlib -fno-optimize-sibling-calls "${@:2}" \
		./imports.so -Wl,-e,call_alpha
	llvm-strip -o app full

	# The Nth function is given N samples, so that no two can change places unseen.
	llvm-objdump -d --no-show-raw-insn full | awk '
		/^[0-9a-f]+ </ { inside = /<call_/; rank += inside }
		inside && $2 ~ /^(call[lq]?|bl)$/ { target = $3 }
		inside && $2 ~ /^ret/ { for (i = 0; i < rank; i++) print target }' >targets
	while read -r address; do calls+=($((address))); done <targets
	profile_of "${calls[@]}"
	report -n -l | awk '{ print $1, $3 }' |
		diff - <(printf '%s@plt\n' '5 omega' '4 delta' '3 gamma' '2 beta' '1 alpha')

	while read -r _ name size address _; do
		[[ $name != .plt* ]] ||
			mapfile -t -O "${#bytes[@]}" bytes < <(seq $((0x$address)) $((0x$address + 0x$size - 1)))
	done < <(llvm-objdump -h app)
	profile_of "${bytes[@]}"
	report -n --by=function | sed -E 's/^ *([0-9]+) +[^ ]+ +/\1 /' | tee rows
	cut -d' ' -f2- rows | sort | diff - <(printf '%s@plt\n' "$1" alpha beta delta gamma omega | sort)
	[[ $(awk '/alpha|beta|gamma/ { print $1 }' rows | sort -u | wc -l) -eq 1 ]]
}

setup() {
	common_setup
	require_x86_64
	require_command llvm-objdump llvm-strip
}

@test "PLT: lld's retpolines, lazy and bound at once" {
	require_command ld.lld
	for flags in -pie '-pie -Wl,-z,now' '-m32 -pie' '-m32 -fno-pie -no-pie'; do
		# shellcheck disable=SC2086 # a list of flags
		expect_stubs '(retpoline)' -fuse-ld=lld -Wl,-z,retpolineplt $flags
	done
}

@test "PLT: GNU ld, gold and lld, with and without IBT" {
	require_command ld.lld ld.gold
	for flags in -fuse-ld={bfd,gold,lld}\ {-m64,-m32}\ -fcf-protection={none,full} \
		'-m32 -fno-pie -no-pie' '-m32 -Wl,-z,now' -mx32; do
		# shellcheck disable=SC2086 # a list of flags
		expect_stubs '(lazy binding)' $flags
	done
}

@test "PLT: mold" {
	require_command ld.mold
	for flags in -m64 -m32 '-m32 -fno-pie -no-pie'; do
		# shellcheck disable=SC2086 # a list of flags
		expect_stubs '(lazy binding)' -fuse-ld=mold $flags
	done
}

@test "PLT: AArch64, with and without BTI and PAC" {
	require_command clang ld.lld
	for flags in -pie -mbranch-protection=bti '-mbranch-protection=standard -Wl,-z,pac-plt'; do
		# shellcheck disable=SC2086 # a list of flags
		WORKLOAD_CC=clang expect_stubs '(lazy binding)' --target=aarch64-linux-gnu -fuse-ld=lld $flags
	done
}
