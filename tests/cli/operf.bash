# SPDX-License-Identifier: GPL-3.0-or-later
# For tests of the recorder: `load operf` after `load common`.

setup_file() {
	export SHARES=$BATS_FILE_TMPDIR/shares
	build_workload sixty-thirty-ten.c "$SHARES" -pthread -fno-omit-frame-pointer
}

record() { operf --source=perf --session-dir="$SESSION" "$@"; }

# record_in_background ARGUMENT...: returns once it samples. Sets OPERF; its stderr is in ./messages.
record_in_background() {
	spawn operf --source=perf --session-dir="$SESSION" "$@" >prompt 2>messages
	OPERF=$!
	wait_for grep -q 'Profiler started' messages
}

end_recording() {
	kill -INT "$OPERF"
	wait "$OPERF"
}

# samples_in FUNCTION [SPEC...]: the first column of its rows, added up.
samples_in() {
	opreport --session-dir="$SESSION" -l "${@:2}" 2>/dev/null |
		awk -v name="$1" '$NF == name { sum += $1 } END { print sum + 0 }'
}

# tally KEY: a total of the current profile, such as taken or lost-overflow.
tally() {
	opreport --session-dir="$SESSION" --verbose=stats 2>&1 >/dev/null |
		sed -n "s/^stats: domain=all.* $1=\([0-9]*\).*/\1/p"
}

# The stored total is checked against the report's rows, which are counted apart from it.
expect_every_sample_accounted_for() {
	local rows

	rows=$(opreport --session-dir="$SESSION" -l 2>/dev/null |
		awk '$1 ~ /^[0-9]+$/ { sum += $1 } END { print sum }')
	((rows > 0 && rows == $(tally stored)))
	(($(tally taken) == rows + $(tally lost) + $(tally discarded)))
}

is_stopped() { [[ $(ps -o stat= -p "$1") == T* ]]; }

# Stops the recorder, as a machine too busy to run it would.
freeze() {
	kill -STOP "$1"
	wait_for is_stopped "$1"
}
