#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# What is special about reports on OProfile's sample trees.

load common
load report

CYCLES=CPU_CLK_UNHALTED.100000.0.all.all.all

setup_file() {
	build_workload old-samples.c "$BATS_FILE_TMPDIR/old-samples"
}

# old_samples PATH_IN_THE_TREE ENTRY...
old_samples() {
	"$BATS_FILE_TMPDIR/old-samples" "$SESSION/samples/current/$1" "${@:2}"
}

@test "an old tree keeps its own grouping and names" {
	old_samples "{root}/gone/app/{dep}/{root}/gone/app/$CYCLES" 16=50
	old_samples "{root}/gone/app/{dep}/{anon:[vdso]}/7.0x1000.0x1fff/$CYCLES" 16=10
	old_samples "{root}/gone/lib.so/{dep}/{root}/gone/lib.so/$CYCLES" 16=25
	old_samples "{kern}/domain1-apps/{dep}/{kern}/domain1-apps/$CYCLES" 16=15
	expect_rows -f <<-EOF
		60 60.0000 /gone/app
		→ 50 83.3333 /gone/app
		→ 10 16.6667 [vdso] (tgid:7 range:0x1000-0x1fff)
		25 25.0000 /gone/lib.so
		15 15.0000 /domain1-apps
	EOF
}

@test "the events of an old tree are ordered by mask, name and count" {
	app='{root}/gone/app/{dep}/{root}/gone/app'
	old_samples "$app/BRANCHES.500.1.all.all.all" 16=3
	old_samples "$app/MISSES.500.0.all.all.all" 16=2
	old_samples "$app/$CYCLES" 16=1
	expect_rows <<<'1 100.000 2 100.000 3 100.000 app'
}

@test "old pairs of caller and callee show in the call graph, and in no total" {
	gcc -O0 -pie -fPIE -o app -x c - <<<'void leaf(void) {} int main(void) { leaf(); }'
	offset() { echo $((0x$(nm app | awk -v name="$1" '$3 == name { print $1 }') + 1)); }
	app="{root}$PWD/app"
	old_samples "$app/{dep}/$app/$CYCLES" "$(offset leaf)=8"
	old_samples "$app/{dep}/$app/{cg}/$app/$CYCLES" "$(offset main):$(offset leaf)=6"

	expect_rows <<<'8 100.000 app'
	expect_rows -l <<<'8 100.000 leaf'
	expect_rows -c -% -t 1 <<-EOF
		-------------------------------------------------------------------------------
		6 75.0000 main
		8 100.000 leaf
		8 100.000 leaf [self]
		-------------------------------------------------------------------------------
	EOF
}

@test "an old tree's losses are told with their causes" {
	old_samples "{root}/gone/app/{dep}/{root}/gone/app/$CYCLES" 16=900
	mkdir "$SESSION/samples/current/stats"
	echo 60 >"$SESSION/samples/current/stats/lost_no_mapping"
	echo 40 >"$SESSION/samples/current/stats/lost_kernel"
	report --verbose=stats 2>messages
	grep -F '60 of 1000 samples were lost (no mapping at the address)' messages
	grep -F '40 of 1000 samples were lost (kernel address outside' messages
	grep 'lost-malformed=0 .* lost-mapping=60 lost-kernel-image=40$' messages
}
