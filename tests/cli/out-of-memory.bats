#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# A report that runs out of memory says so and fails. It never blames a file, or leaves names out.

load common
load names

setup() {
	common_setup
	build_workload mishaps.c mishaps.so -shared -fPIC
	build_workload names/inlined.c app
}

# refuse N ARGUMENT...: a report whose Nth request for memory fails. Sets STATUS, and is false if
# the report made fewer requests.
refuse() {
	STATUS=0
	rm -f refused
	# libdw leaks on some of its ways out.
	REFUSE=$1 ASAN_OPTIONS=detect_leaks=0 with_mishaps opreport --session-dir="$SESSION" "${@:2}" \
		>output 2>errors || STATUS=$?
	[[ -e refused ]]
}

@test "memory: whichever request fails, the report is whole or says that memory ran out" {
	# The last words are popt's, which exits by itself.
	local said='^(opreport error: (.*: )?(out of memory|Cannot allocate memory)|virtual memory exhausted\.)$'

	sample_at app outer 4
	report -l -g --inline >whole
	grep 'inlined\.h:.* innermost' whole
	for ((n = 1; ; n++)); do
		refuse $n -l -g --inline || break
		echo "request $n, status $STATUS: $(<errors)"
		if ((STATUS)); then
			[[ $STATUS == 1 && $(<errors) =~ $said && $(<errors) != *$'\n'* ]]
		else
			[[ ! -s errors && $(<output) == "$(<whole)" ]]
		fi
	done
	((n > 50))
}

@test "memory: a huge file of holes that asks for too much does not end the report" {
	truncate -s 3G app
	sample_at app outer 4
	for ((n = 1; ; n++)); do
		refuse $n -l
		((STATUS)) || [[ ! -s errors ]] || break
	done
	grep 'app is mostly holes, and asks for more memory than there is' errors
	grep '^100 ' output
}
