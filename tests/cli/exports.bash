# SPDX-License-Identifier: GPL-3.0-or-later
# Profiles for the tests of the exports.

# make_profile LINE...: samples of the program /a, as tests/cli/make-profile.c reads them.
make_profile() {
	printf '%s\n' 'event TIMER 1000000 ns' 'domain 0 dom0 pv' 'image a file path=/a' "$@" \
		'slice 1 11' | "$TOP_BUILDDIR/tests/cli/make-profile" "$SESSION"
}

# Two domains, with 1,000 samples of every kind.
make_machine() {
	"$TOP_BUILDDIR/tests/cli/make-profile" "$SESSION" <"$TOP_SRCDIR/tests/page/machine.txt"
}

# Records a real program with its call stacks.
record_layers() {
	require_perf
	build_workload layers.c layers -fno-omit-frame-pointer -Wl,--build-id
	operf --source=perf --session-dir="$SESSION" --callgraph --events=TIMER:250000 ./layers 300
}

report() {
	opreport --session-dir="$SESSION" "$@"
}
