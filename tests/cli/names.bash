# SPDX-License-Identifier: GPL-3.0-or-later
# For the tests of names, lines, and the tools that read binaries.

load report

NAMES=$TOP_SRCDIR/tests/workloads/names

require_x86_64() {
	[[ $(uname -m) == x86_64 ]] || skip "the workload is for x86-64"
}

# record COMMAND...: about 1,000 samples for each tenth of a second.
record() {
	require_perf
	operf --source=perf -d "$SESSION" -e TIMER:100000:0:0:1 "$@" 2>operf.log ||
		{ cat operf.log && false; } || return
	forget_builds
}

# These tests are about finding files, which operf's copies of the builds here would make needless.
forget_builds() {
	local copy

	for copy in "$SESSION"/samples/current/binaries/*; do
		[[ -e $copy ]] || continue
		zstd -dcfq <"$copy" >"$SESSION/unpacked"
		[[ -z $(find "$PWD" -path "$SESSION" -prune -o -type f \
			-exec cmp -s "$SESSION/unpacked" {} \; -print) ]] || rm "$copy"
		rm "$SESSION/unpacked"
	done
}

# rows_of FILE [ARGUMENT...]: "COUNT NAME" for the samples in that binary. Warnings go to "errors".
rows_of() {
	report -l -n -m lib "lib-image:$PWD/$1" "${@:2}" 2>errors | sed -E 's/^([0-9]+) +[^ ]+ +/\1 /'
}

# expect_name FILE NAME [ARGUMENT...]: NAME has 95 % of the binary's samples, and no function that
# never ran has any. Outside the loop a workload runs a few thousand instructions of its own against
# some hundred million, and so the margin is all but unused.
expect_name() {
	rows_of "$1" "${@:3}" >rows
	cat rows errors
	NAME=$2 awk '
		{ total += $1; count = $1; sub(/^[0-9]+ /, "") }
		$0 == ENVIRON["NAME"] { right += count }
		/idle_/ { wrong = 1 }
		END { exit wrong || total < 100 || right < 0.95 * total }' rows
}

# split_debug FILE: moves its symbols and DWARF to FILE.debug, and leaves a link to that.
split_debug() {
	objcopy --only-keep-debug "$1" "$1.debug"
	strip "$1"
	objcopy --add-gnu-debuglink="$1.debug" "$1"
}

build_id_of() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# address_of FILE SYMBOL [DISTANCE]: in hex. In a small PIE it is the offset in the file too.
# nm takes twenty times as long, since it loads LLVM as a plugin.
address_of() {
	local address

	address=$(readelf -sW "$1" | awk -v name="$2" '$8 == name && $7 != "UND" { at = $2 } END { print at }')
	[[ -n $address ]] && printf '%#x' $((0x$address + ${3:-0}))
}

# offset_in FILE ADDRESS: where the byte that was linked there lies in the file, in hex.
offset_in() {
	local type offset address size

	while read -r type offset address _ size _; do
		[[ $type != LOAD ]] || (($2 < address || $2 >= address + size)) ||
			printf '%#x' $(($2 - address + offset))
	done < <(readelf -lW "$1")
}

# offset_of FILE SYMBOL [DISTANCE]
offset_of() {
	offset_in "$1" "$(address_of "$@")"
}

# line_of SOURCE WHAT: the number of the line that a workload marks as "the line of WHAT".
line_of() {
	grep -n "the line of $2" "$NAMES/$1" | cut -d: -f1
}

# old_samples APPLICATION IMAGE OFFSET=COUNT...: exact counts, in an old sample tree. The paths are
# absolute. EVENT names the event, and CALLEE makes it a file of CALLER:CALLEE=COUNT.
old_samples() {
	local tool=$BATS_RUN_TMPDIR/old-samples folder="{root}$1/{dep}/{root}$2"

	[[ -x $tool ]] || build_workload old-samples.c "$tool"
	[[ -z ${CALLEE-} ]] || folder+="/{cg}/{root}$CALLEE"
	"$tool" -m "$(stat -c %Y "$2")" \
		"$SESSION/samples/current/$folder/${EVENT:-CPU_CLK_UNHALTED}.100000.0.all.all.all" "${@:3}"
}

# build_kernel OUTPUT [FLAG...]
build_kernel() {
	build_workload names/kernel.c "$1" -nostdlib -fno-pie -fno-inline -fno-toplevel-reorder \
		-falign-functions=256 -Wl,--build-id=none "${@:2}"
}

# kernel_profile KIND PATH: samples with captured names, which fit what build_kernel makes.
kernel_profile() {
	make_profile <<-EOF
		event CYCLES 100000 cycles
		domain 0 testhost native
		image code $1 path=$2 start=0xffffffff9a000000
		75 code:schedule
		25 code:interrupt
		slice 1000 1010
	EOF
}

# fails_with MESSAGE COMMAND...: exit status 1, and MESSAGE on stderr.
fails_with() {
	local status=0

	"${@:2}" >output 2>errors || status=$?
	cat errors
	((status == 1))
	grep -qF -- "$1" errors
}

# expect_no_link_followed FILE COMMAND...: COMMAND writes out$PWD/FOLDER/NAME, FILE being
# FOLDER/NAME. It must refuse a link in the place of the folder, and replace one in that of the file.
expect_no_link_followed() {
	local target=out$PWD/$1 outside=$PWD/outside/${1##*/}

	mkdir -p outside "out$PWD"
	echo precious >"$outside"
	ln -s "$PWD/outside" "${target%/*}"
	fails_with "${target%/*} is a link" "${@:2}"
	[[ $(<"$outside") == precious ]]
	for kind in --symbolic --physical; do
		rm -r out
		mkdir -p "${target%/*}"
		ln "$kind" "$outside" "$target"
		"${@:2}"
		[[ -s $target && ! $target -ef $outside && $(<"$outside") == precious ]]
	done
}

# sample_at FILE SYMBOL [DISTANCE [SETTING...]]: a new profile, with 100 samples there. The file may
# have any layout, and must still have the symbol.
sample_at() {
	rm -rf "$SESSION/samples"
	make_profile <<-EOF
		event CYCLES 100000 cycles
		domain 0 testhost native
		image code file path=$PWD/${SAMPLED:-$1} ${*:4}
		100 code@$(offset_of "$1" "$2" "${3:-0}")
		slice 1000 1010
	EOF
}

# expect_sampled NAME [ARGUMENT...]: what sample_at chose has that name. Warnings go to "errors".
expect_sampled() {
	report -l -n "${@:2}" 2>errors | tee rows
	cat errors
	[[ $(sed -E 's/^100 +100.0+ +//' rows) == "$1" ]]
}

# expect_sampled_quietly NAME [ARGUMENT...]
expect_sampled_quietly() {
	expect_sampled "$@"
	[[ ! -s errors ]]
}

# with_mishaps COMMAND...: with ./mishaps.so, built from mishaps.c, in front of ASan's library too.
with_mishaps() {
	ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0 LD_PRELOAD=$PWD/mishaps.so "$@"
}
