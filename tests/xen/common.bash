# SPDX-License-Identifier: GPL-3.0-or-later
# What every test in the rig shares: `load common`. The tests run on the host, and reach into the
# machine with `rig run`. The machine and its guests carry over from file to file.

# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/../cli/common.bash"

export RIG_DIR=${RIG_DIR:-$TOP_BUILDDIR/rig}
export SHARE=$RIG_DIR/share # The machine's /share.
PATH=$TOP_SRCDIR/tests/xen:$PATH

# once NAME COMMAND...: runs it unless it has succeeded in this run of the suite and this boot of
# the machine. A file that is run by itself is a run of its own.
once() {
	local mark=$RIG_DIR/boot/done-$1 run=${SUITE_RUN:-$BATS_RUN_TMPDIR}

	[[ ! -e $mark || $(<"$mark") != "$run" ]] || return 0
	"${@:2}"
	echo "$run" >"$mark"
}

# start_machine [OPTION...]: as `rig start`, for setup_file. Where the rig cannot run, the file's tests skip.
start_machine() {
	local release=()

	[[ $1 != --xen=* ]] || release=("$1")
	export RIG_SKIP=
	if [[ ! -x /usr/bin/python3 ]]; then
		RIG_SKIP='python3 is not installed'
	elif [[ $1 != --linux ]] && ! grep -q 'define HAVE_XEN' "$TOP_BUILDDIR/config.h"; then
		RIG_SKIP='built without Xen'
	elif RIG_SKIP=$(rig check "${release[@]}" 2>&1); then
		rig run true 2>/dev/null || rm -f "$RIG_DIR"/boot/done-* # It has died, or is paused.
		once "start$*" rig start "$@"
	fi
}

# start_guests 'TYPE NAME [OPTION...]'...: for setup_file or a test. Boots them side by side.
start_guests() {
	local guest words pid pids=() status=0

	[[ -z $RIG_SKIP ]] || return 0
	for guest; do
		read -ra words <<<"$guest"
		rig guest "${words[@]}" 3>&- &
		pids+=("$!")
	done
	for pid in "${pids[@]}"; do
		wait "$pid" || status=$?
	done
	return "$status"
}

# start_odd_guest pv|pvh [SETTINGS [GCC-OPTION...]]: starts the guest "odd", which only spins.
# Its id is in ODD. xen_teardown destroys it.
start_odd_guest() {
	local bits=64

	[[ $1 == pv ]] || bits=32
	gcc -m$bits -nostdlib -static -Wl,-Ttext-segment=0x100000,--build-id=none "${@:3}" -o "$SHARE/spin$bits" "$BATS_TEST_DIRNAME/spin$bits.s"
	rig run "xl create -q /dev/null 'name=\"odd\"; type=\"$1\"; memory=64; shadow_memory=8; kernel=\"/share/spin$bits\"; ${2-}'"
	ODD=$(rig run 'xl vcpu-pin odd all 0; xl domid odd')
	export ODD
}

# Each test starts with no daemon, no settings, no profile and no NMIs. A file with its own setup()
# or teardown() calls these from it.
rig_setup() {
	[[ -z $RIG_SKIP ]] || skip "$RIG_SKIP"
	cd "$BATS_TEST_TMPDIR" || return
	rig run 'rm -rf /var/lib/oprofile /root/* /root/.oprofile'
}

# rig_teardown [SCRIPT]: the script is more for dom0 to do at the end.
rig_teardown() {
	[[ -z $RIG_SKIP ]] || return 0
	[[ ! -e $RIG_DIR/boot/nmi-wanted ]] || rig nmi off >/dev/null
	rig run "idle; [ ! -e /var/lib/oprofile/lock ] || opcontrol --shutdown; $1"
}

setup() { rig_setup; }
teardown() { rig_teardown ''; }
