# SPDX-License-Identifier: GPL-3.0-or-later
# What the tests of processes, capture and stacks share. They read profiles as folded stacks.

# 10,000 samples a second, in user mode alone: a workload's time in the kernel is not its function's.
USER_TIMER=TIMER:100000:0:0:1

# record [OPTION...] -- COMMAND...
record() {
	require_perf
	operf --source=perf --session-dir="$SESSION" --events="$USER_TIMER" "$@"
}

# For a workload that must stay until it has been seen. Select it by tgid:PID. The rate is lower,
# since every CPU is sampled.
start_daemon() {
	require_root
	require_system_wide
	opcontrol --start --separate=thread,lib --event="${EVENT:-TIMER:500000:0:0:1}" "$@"
}

# stacks [SPEC...]: lines of "HOST;APPLICATION;OUTERMOST;...;INNERMOST COUNT".
stacks() {
	opreport --session-dir="$SESSION" --format=folded "$@" 2>/dev/null
}

# count_stacks REGEX [SPEC...]: the samples whose line, without its count, matches.
count_stacks() {
	stacks "${@:2}" | PATTERN=$1 LC_ALL=C awk '
		{ count = $NF; sub(/ [0-9]+$/, "") }
		$0 ~ ENVIRON["PATTERN"] { sum += count }
		END { print sum + 0 }'
}

# has_samples COUNT SPEC...
has_samples() {
	opcontrol --dump
	(($(count_stacks '' "${@:2}") >= $1))
}

# await_samples PID: lets it be sampled 600 times, of which 5 % is 30. Its start takes up to 5.
await_samples() {
	wait_for has_samples 600 "tgid:$1"
}

# end_workload PID
end_workload() {
	kill -KILL "$1"
	wait "$1" 2>/dev/null || true
}

# assert_share PERCENT REGEX [SPEC...]: at least that share of at least 300 samples matches.
assert_share() {
	local matching all

	matching=$(count_stacks "${@:2}")
	all=$(count_stacks '' "${@:3}")
	echo "$matching of $all samples match $2"
	stacks "${@:3}" | grep -aEv "${2%$}" | head -n 20
	((all >= 300 && matching * 100 >= all * $1))
}

# assert_named FUNCTION [SPEC...]: it has 95 % of the samples, and no "wrong" function has any.
assert_named() {
	assert_share 95 ";$1\$" "${@:2}"
	(($(count_stacks wrong "${@:2}") == 0))
}

# build_spender OUTPUT FUNCTION [FLAG...]: builds differ only in the function's name.
build_spender() {
	build_workload spender.c "$1" -DWORK="$2" "${@:3}"
}

require_x86_64() {
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
}

require_32_bit() {
	require_x86_64
	{ build_workload spender.c probe32 -m32 && ./probe32 0; } || skip "cannot run 32-bit programs"
}

require_namespaces() {
	require_root
	unshare --mount --pid --fork true || skip "cannot make namespaces"
}

# is_captured FILE: the profile has a copy of it.
is_captured() {
	local copy

	for copy in "$SESSION"/samples/current/binaries/*; do
		! zstd -dcfq <"$copy" | cmp -s "$1" || return 0
	done
	return 1
}
