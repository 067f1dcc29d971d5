# SPDX-License-Identifier: GPL-3.0-or-later
# What the tests of the Xen sources share: `load xen`.

# shellcheck source=tests/xen/common.bash
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/xen/panics.bash
source "$BATS_TEST_DIRNAME/panics.bash"

export GUESTS=(pv pvh hvm)
export WAIT_SECONDS=${WAIT_SECONDS:-600}

# start_host [--zen]: for setup_file.
start_host() {
	start_machine "$@"
	[[ -z $RIG_SKIP ]] || return 0
	export RIG_XEN_SYMS=$SHARE/xen-syms
	once guests ensure_guests
	once tools share_tools
}

share_tools() {
	rig run 'cp /rig/xen/xen-syms /share'
	gcc -O1 -o "$SHARE/ring-counters" "$BATS_TEST_DIRNAME/ring-counters.c" -lxencall -lxenforeignmemory
	gcc -O1 -shared -fPIC -D_GNU_SOURCE -o "$SHARE/meddle.so" "$BATS_TEST_DIRNAME/meddle.c"
}

ensure_guests() {
	rm -f "$RIG_DIR/boot/done-disks"
	start_guests 'pv pv --disk' 'pvh pvh' 'hvm hvm'
	# Only physical CPU 0 gets the NMIs.
	rig run 'for guest in pv pvh hvm; do xl vcpu-pin $guest all 0 && xl domid $guest; done' | xargs >"$RIG_DIR/ids"
}

# Leaves the guests' ids in PV, PVH and HVM.
xen_setup() {
	rig_setup
	BUSY=()
	[[ -z $(panicked_guests) ]] || { forget_panics && ensure_guests; }
	read -r PV PVH HVM <"$RIG_DIR/ids"
}

xen_teardown() {
	[[ -z $RIG_SKIP ]] || return 0
	[[ -n $BATS_TEST_COMPLETED ]] || rm -f "$RIG_DIR/boot/done-guests" # The next file looks after them.
	in_guests idle "${BUSY[@]}" || [[ -n $(panicked_guests) ]]
	rig_teardown 'xl vcpu-pin 0 all all; xl list | while read -r guest _; do
		case $guest in extra | nested | odd) xl destroy $guest ;; esac; done; true'
	judge_panics
}

setup() { xen_setup; }
teardown() { xen_teardown; }

holds_or_is_hopeless() { [[ -n $(panicked_guests) ]] || "$@"; }

# await COMMAND...: as wait_for, but it gives up when a guest has panicked.
await() {
	wait_for holds_or_is_hopeless "$@" && [[ -z $(panicked_guests) ]]
}

# pause_between_polls [COUNT]: each poll costs dom0 half a second of emulated CPU, which a wait for
# a large count of samples would rather leave to the daemon and the guests.
pause_between_polls() {
	if ((${1:-1} > 100)); then sleep 1; else sleep 0.3; fi
}

# make_busy GUEST...: until the test ends.
make_busy() {
	BUSY+=("$@")
	in_guests busy "$@"
}

# in_guests SCRIPT GUEST...: runs it once in each. It fails if any run does.
in_guests() {
	local guest status=0

	for guest in $(printf '%s\n' "${@:2}" | sort -u); do
		rig run --in "$guest" "$1" || status=$?
	done
	return "$status"
}

# report [--in GUEST] OPTION...: leaves opreport's output in the files `report` and `messages`, and shows it
# if the test fails.
report() {
	local place=()

	if [[ $1 == --in ]]; then
		place=("$1" "$2")
		shift 2
	fi
	rig run "${place[@]}" "opreport $*" >report 2>messages || { cat messages; return 1; }
	cat messages
	head -n 40 report
}

# tally DOMAIN SOURCE KEY: one number of the last `report --verbose=stats`.
tally() {
	sed -n "s/^stats: domain=$1 source=$2\( .*\)\? $3=\([0-9]*\).*/\2/p" messages | grep . || echo 0
}

# has_samples SOURCE COUNT DOMAIN...: whether the running daemon has stored that many for each.
has_samples() {
	local source=$1 count=$2 domain

	shift 2
	pause_between_polls "$count"
	rig run 'opcontrol --dump && opreport --verbose=stats' >/dev/null 2>messages || true
	for domain; do
		(($(tally "$domain" "$source" stored) >= count)) || return 1
	done
}

# has_reads COUNT: whether the timer has read registers that many times.
has_reads() {
	pause_between_polls "$1"
	(($(rig run 'opcontrol --status' | sed -n 's/.* \([0-9]*\) register reads.*/\1/p') >= $1))
}

# has_row PATTERN [OPTION...]: whether the running daemon's report has such a line.
has_row() {
	pause_between_polls
	rig run "opcontrol --dump && opreport ${*:2}" 2>/dev/null | grep -qE "$1"
}

# top_function IMAGE: the first name for that image in the last `report -l`.
top_function() {
	awk -v image="$1" '$3 == image && !/\(no symbols\)$/ { print $NF; exit }' report
}

# is_xen_function NAME
is_xen_function() {
	[[ -n $1 ]] && nm "$RIG_XEN_SYMS" | grep -qw -- "$1"
}

# domain_column NAME N: that column of the last `report --domains`.
domain_column() {
	awk -v name="$1" -v column="$2" '$2 == name { print $column; exit }' report
}

# is_true EXPRESSION: awk's, so with fractions.
is_true() {
	echo "checking $1"
	awk "BEGIN { exit !($1) }"
}

# Xen answers, xenoprof is free and can be taken, and each guest runs commands.
host_is_healthy() {
	local guest

	rig run "xl dmesg >xen.log && ! grep -E 'BUG|Panic|Assertion' xen.log && /share/ring-counters $PV $PVH $HVM"
	for guest in "${GUESTS[@]}"; do
		rig run --in "$guest" true
	done
}

# The guests that the last `report -l` is of burned chacha_permute() most of their kernels' functions,
# and burn_user() of their programs'.
guests_are_named() {
	local id

	for id in "$PV" "$PVH" "$HVM"; do
		[[ $(top_function "pvmlinux$id-syms") == chacha_permute ]] || return 1
		[[ $(top_function "papps$id-syms") == burn_user ]] || return 1
	done
}

# with_static_tarball SCRIPT: runs it in dom0, in a root that has only BusyBox, the static tarball
# and the workload `alternate`.
with_static_tarball() {
	rm -rf "$SHARE/static"
	mkdir "$SHARE/static"
	tar -C "$SHARE/static" --strip-components=1 \
		-xf "$(make -s --no-print-directory -C "$TOP_BUILDDIR" static)"
	cp "$TOP_SRCDIR/tests/package/with-busybox" "$SHARE"
	printf '%s\n' "$1" >"$SHARE/static.sh"
	rig run 'unshare --mount /share/with-busybox /share/static "$(cat /share/static.sh)" /initrd-bin/alternate'
}
