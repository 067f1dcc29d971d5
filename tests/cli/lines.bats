#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Source lines and inlined functions.

load common
load names

# The workload's loop is placed in its header, and belongs to the inlined function.
expect_inlined_loop() {
	report -d -g -n "lib-image:$PWD/app" -i outer >details
	cat details
	awk -v line="inlined.h:$(line_of inlined.h 'the loop')" '
		/^ / { total += $2; if ($4 == line) right += $2 }
		END { exit total < 100 || right < 0.95 * total }' details
	expect_name app outer
	expect_name app 'innermost [inlined]' --inline
}

@test "lines: DWARF 4 and 5, plain and packed with zlib and zstd" {
	for version in 4 5; do
		build_workload names/inlined.c plain "-gdwarf-$version"
		cp plain app
		record ./app
		for packing in none zlib zlib-gnu zstd; do
			objcopy "--compress-debug-sections=$packing" plain app
			expect_inlined_loop
		done
	done
}

@test "lines: a function begins at its own line, and inlined calls nest" {
	build_workload names/inlined.c app -O2
	record ./app
	report -l -g | grep -E "inlined.c:$(line_of inlined.c outer) .* outer$"
	report --format=folded --inline | grep -E 'outer;middle[^;]*;innermost'
}

@test "lines: clang's DWARF, and link-time optimisation" {
	require_command clang
	WORKLOAD_CC=clang build_workload names/inlined.c app
	record ./app
	expect_inlined_loop
	build_workload names/inlined.c app -flto
	record ./app
	expect_inlined_loop
}

@test "lines: a split debug file that shares its DWARF through dwz" {
	require_command dwz
	build_workload names/inlined.c app
	cp app twin
	dwz -m shared -M shared app twin
	split_debug app
	record ./app
	expect_inlined_loop

	# libdw would open this by itself, and wait for ever.
	rm shared
	mkfifo shared
	timeout 60 opreport --session-dir="$SESSION" -l -g --inline | grep -E 'outer|innermost'
}

@test "lines: a kernel's and Xen's come from the file that was named, at link addresses" {
	build_kernel vmlinux -static -Wl,-e_stext,-Ttext=0x1000000
	for kind in kernel xen; do
		rm -rf "$SESSION"
		kernel_profile "$kind" "$PWD/vmlinux"
		expect_rows -l -g -w -i schedule <<<"01000100 75 100.000 kernel.c:$(line_of kernel.c schedule) schedule"
	done
}

@test "lines: a kernel file that does not fit the captured symbols is not used" {
	build_kernel vmlinux -static -Wl,-e_stext -falign-functions=16
	kernel_profile kernel "$PWD/vmlinux"
	expect_rows -l -g -w -i schedule <<<"00000100 75 100.000 (no location information) schedule"
}

@test "lines: a module's come from its relocatable file" {
	mkdir -p modules/net
	build_kernel modules/net/my-driver.ko -r
	kernel_profile module my_driver
	expect_rows -l -g -p modules -i schedule <<<"75 100.000 kernel.c:$(line_of kernel.c schedule) schedule"
}

@test "lines: 10,000 addresses in libc agree with llvm-symbolizer" {
	require_command llvm-symbolizer python3
	libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
	id=$(build_id_of "$libc")
	debug=/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
	[[ -e $debug ]] || skip "libc's debug file is not installed"

	compare=(python3 "$BATS_TEST_DIRNAME/compare-lines.py")
	make_profile <<-EOF
		event CYCLES 100000 cycles
		domain 0 testhost native
		image libc file path=$libc
		$("${compare[@]}" choose "$libc" "$debug" 10000 | sed 's/^/1 libc@/')
		slice 1000 1010
	EOF
	report -d -g -n --inline -D none >details
	"${compare[@]}" check "$debug" 10000 <details
}
