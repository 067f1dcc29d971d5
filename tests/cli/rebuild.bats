#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Record, edit, rebuild, record, diff.

load common
load attribution

# diff_of ARGUMENT...: the last two recordings, with stderr in the file "errors".
diff_of() { opreport --session-dir="$SESSION" "$@" '{' session:previous '}' '{' '}' 2>errors; }

# expect_match NAME: one row of each kind of diff has it, and that row has both sides.
expect_match() {
	diff_of -l -n | grep -F -- "$1" | tee rows
	(($(wc -l <rows) == 1))
	run -1 grep -E -- '---|\+\+\+' rows
	diff_of --by=image,function --format=csv | grep -F -- "$1" | tee rows
	awk -F, '{ both = $1 > 0 && $4 > 0 } END { exit !(NR == 1 && both) }' rows
	diff_of --format=folded | grep -F -- "$1" | awk '$NF > 0 && $(NF - 1) > 0 { both = 1 } END { exit !both }'
}

@test "the old side keeps its names when the program is built again in its place" {
	for flag in -Wl,--build-id -Wl,--build-id=none; do
		build_spender prog before "$flag"
		record ./prog 0.1
		build_spender new after "$flag" -O2
		cat new >prog
		record ./prog 0.1
		diff_of -l -n >rows
		grep -E -- '--- .* before$' rows
		grep -E -- '\+\+\+ .* after$' rows
		run -1 grep prog errors
	done
	build_spender prog after
	record ./prog 0.1
	expect_match after
}

@test "operf copies a build, and leaves the system's files alone" {
	build_spender prog work
	record sh -c './prog 0.1; head -c 30000000 /dev/zero | md5sum'
	is_captured prog
	run -1 is_captured "$(command -v md5sum)"
	require_system_wide
	touch -d '60 days ago' prog
	build_spender fresh other
	record --system-wide sh -c './prog 0.1; ./fresh 0.1'
	is_captured fresh
	run -1 is_captured prog
}

@test "rows match between builds in two folders" {
	mkdir a b
	build_spender a/prog work
	build_spender b/prog work -O2
	record a/prog 0.1
	record b/prog 0.2
	expect_match work
	[[ $(diff_of -n | grep -c '^ .* prog$') == 1 ]]
	diff_of --by=function --format=csv | sed -n 2p | awk -F, '{ exit !($7 > 0 && $8 == "work") }'
}

# write_script FILE BLANK-LINES ROUNDS
write_script() {
	mkdir -p "$(dirname "$1")"
	{
		yes '' | head -n "$2"
		echo 'function churn(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }'
		echo "for (let i = 0; i < $3; i++) churn(1e5);"
	} >"$1"
}

record_node() {
	record sh -c 'echo $$ >pid; exec node --perf-basic-prof --no-turbo-inlining "$0"' "$1"
	rm "/tmp/perf-$(<pid).map"
}

@test "Node's functions match after an edit, in one folder and in two" {
	require_command node
	write_script a/app.js 0 1000
	record_node a/app.js
	write_script a/app.js 3 2000
	record_node a/app.js
	expect_match 'JS:churn app.js'
	write_script b/app.js 3 1000
	record_node b/app.js
	expect_match 'JS:churn app.js'
	[[ $(diff_of -n | grep -c ' anon$') == 1 ]]
}
