#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# A stripped Go program gets names and lines from the runtime's table of functions.

load common
load names

# build_go OUTPUT LINKER_FLAGS SOURCE...
build_go() {
	require_command go
	GOCACHE=$BATS_RUN_TMPDIR/go-cache env -C "$NAMES" go build -o "$PWD/$1" -ldflags="$2" "${@:3}"
}

# app_profile <SAMPLES
app_profile() {
	rm -rf "$SESSION"
	printf '%s\n' 'event CYCLES 100000 cycles' 'domain 0 testhost native' \
		"image app file path=$PWD/app" "$(cat)" 'slice 1000 1010' | make_profile
}

# table_profile FLAG...: of a stripped build of go-table.S.
table_profile() {
	echo "== $*"
	build_workload names/go-table.S full -g0 -nostdlib "$@"
	strip -o app full
	app_profile <<-EOF
		40 app@$(offset_of full first 7)
		30 app@$(offset_of full first 8)
		20 app@$(offset_of full second 15)
		6 app@$(offset_of full between)
		4 app@$(offset_of full _start 31)
	EOF
}

expect_table() {
	report -n -d -g | awk '{ $1 = $3 = ""; print }' | xargs -L1 | diff -u - <(
		cat <<-EOF
			70 a.go:10 main.first
			40 a.go:10
			30 b.go:7
			20 b.go:200 main.second
			20 b.go:200
			10 (no location information) (no symbols)
			4 (no location information)
			6 (no location information)
		EOF
	)
}

@test "Go: a recording of a program built with -s -w" {
	build_go app '-s -w' hot.go
	record ./app
	expect_name app main.hot
	opannotate --session-dir="$SESSION" --source | grep -E '^ *[0-9]+ +[0-9.]+ *:.*(sum\*31|for i :=)'
}

@test "Go: with cgo, each function and line is that of the unstripped build" {
	build_go full -linkmode=external hot.go with-c.go
	cp full app
	shift_by=$(($(offset_of full main.hot) - $(address_of full main.hot)))
	nm -S -t d full | awk -v by="$shift_by" '$3 ~ /^[tT]$/ && $4 ~ /^(main|runtime)\.[a-zA-Z0-9]+$/ && $2 > 0 {
		print "1 app@" $1 + by; print "1 app@" $1 + by + $2 - 1 }' >samples
	(($(wc -l <samples) > 1000))
	app_profile <samples
	report -n -d -g -s vma >expected
	grep -E 'hot\.go:[0-9]+ +main\.hot$' expected

	strip app
	app_profile <samples
	report -n -d -g -s vma | diff -u expected -

	app_profile <<<"1 app@$(offset_of full in_c)"
	expect_rows --by=function <<<"1 100.000 app+$(address_of full in_c)"
}

@test "Go: the table of each release, wherever a linker puts it" {
	require_x86_64
	require_command ld.lld
	for release in 5 16 18 20 26; do
		for flags in -no-pie '-m32 -no-pie' '-pie -DMERGED' '-pie -DMERGED -fuse-ld=lld'; do
			# shellcheck disable=SC2086 # a list of flags
			table_profile -DRELEASE="$release" $flags
			expect_table
		done
	done
	table_profile -DRELEASE=2 -no-pie
	expect_table
}

@test "Go: a program without sections, or stripped by LLVM" {
	require_command llvm-objcopy
	build_go full -w hot.go
	for how in --strip-sections --strip-all; do
		llvm-objcopy "$how" full app
		app_profile <<<"1 app@$(offset_of full main.hot)"
		expect_rows -l <<<'1 100.000 main.hot'
	done
}

@test "Go: a table of an unknown layout gives a warning, and no names" {
	require_x86_64
	table_profile -DRELEASE=26 -DMAGIC=0xfffffff2 -no-pie
	expect_rows -l <<<'100 100.000 (no symbols)'
	grep -F "the .gopclntab of $PWD/app is damaged, or of a later release of Go" errors
	[[ $(report -l -g 2>&1 | grep -c gopclntab) -eq 1 ]]
}
