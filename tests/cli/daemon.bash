# SPDX-License-Identifier: GPL-3.0-or-later
# For tests that run opcontrol: `load daemon` after `load common`.

setup() {
	common_setup
	require_root
	require_system_wide
	export RC=$HOME/.oprofile/daemonrc
}

# The daemon goes first: its folder may depend on a process that the test spawned.
teardown() {
	if [[ -S $SESSION/control ]]; then
		timeout 60 opcontrol --session-dir="$SESSION" --shutdown || true
	fi
	common_teardown
	[[ -z ${PUBLIC-} ]] || rm -rf "$PUBLIC"
}

daemon_pid() { cat "$SESSION/lock"; }

state() { opcontrol --status | sed -n '1s/: pid.*//; 1p'; }

# has_ended PID
has_ended() { [[ $(cut -d' ' -f3 "/proc/$1/stat" 2>/dev/null) != [RSDT] ]]; }

start_workload() {
	build_workload shares.c libwarm.so -DLIBRARY -shared -fPIC
	build_workload shares.c shares -L. -lwarm -Wl,-rpath,"$PWD"
	spawn ./shares
}

# on_disk KEY [SPEC...]: a total of the stored profile, such as stored or lost; 0 without one.
# The totals do not depend on the image, and selecting none spares reading symbols.
on_disk() {
	local total

	total=$(opreport --session-dir="$SESSION" --verbose=stats image:/none "${@:2}" 2>&1 >/dev/null |
		sed -n "s/^stats: domain=all .* $1=\([0-9]*\).*/\1/p")
	echo "${total:-0}"
}

# in_status KEY: the daemon's own count of taken, stored or lost samples.
in_status() {
	opcontrol --status | sed -n "s/^Samples:.* \([0-9]\+\) $1.*/\1/p"
}

has_counted() { (($(in_status stored) > $1)); }

# Returns when the daemon has counted samples that it did not have before. Asking is work enough.
await_samples() { wait_for has_counted "$(in_status stored)"; }

# sample_then ACTION [SETTING...]: starts, waits for samples, and runs the action.
sample_then() {
	opcontrol --start "${@:2}"
	await_samples
	opcontrol "$1"
}

# refused PATTERN ARGUMENT...: opcontrol fails with one line that matches, and changes nothing.
refused() {
	local pattern=$1 before message status=0

	shift
	before=$(fingerprint)
	message=$(opcontrol "$@" 2>&1) || status=$?
	echo "opcontrol $*: $message"
	((status == 1))
	# shellcheck disable=SC2053
	[[ $message == $pattern && $message != *$'\n'* ]]
	[[ $(fingerprint) == "$before" ]]
}

fingerprint() {
	find "$SESSION" "$HOME" -type f ! -name lock -exec cksum {} + 2>/dev/null | sort
}
