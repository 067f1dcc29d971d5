# SPDX-License-Identifier: GPL-3.0-or-later
# The cases for the pauses of --guest-detail=stacks. Each takes the name of a busy guest, and runs
# wholly in dom0, since it signals processes at chosen moments: `hold_case FUNCTION GUEST`.

hold_case() {
	cp "$BATS_TEST_DIRNAME/holds.bash" "$SHARE"
	# Each start of a recorder takes several seconds, and a case may have fifty.
	rig run --timeout=1500 "bash -ec 'source /share/holds.bash; trap clean_up EXIT; $1 $2'"
}

# survives_fifty_kills GUEST: for a case. dom0 gets the CPU that the guest does not have.
survives_fifty_kills() {
	rig run 'xl vcpu-pin 0 all 1'
	hold_case survives_kills_at_random "$1" >&3
}

# nap SECONDS: reads a pipe that stays empty. To start `sleep` would take the recorder's CPU for 40 ms.
nap() {
	[[ -v EMPTY_PIPE ]] || exec {EMPTY_PIPE}<> <(:)
	read -r -t "$1" -u "$EMPTY_PIPE" || true
}

# poll COMMAND...: until it succeeds.
poll() {
	local deadline=$((SECONDS + 300))

	until "$@"; do
		((SECONDS < deadline)) || { echo "gave up waiting for: $*"; return 1; }
		nap 0.05
	done
}

# has_state PID LETTERS: a process that is gone counts as a zombie.
has_state() {
	local state=Z

	read -r _ _ state _ 2>/dev/null <"/proc/$1/stat" || true
	[[ $2 == *$state* ]]
}

# signal STOP|KILL PID...: returns when it has taken effect.
signal() {
	local pid states=Z

	[[ $1 == KILL ]] || states=TZ
	kill -s "$@"
	for pid in "${@:2}"; do
		until has_state "$pid" "$states"; do :; done
	done
}

# shows GUEST PATTERN: for the state that `xl list` gives it.
shows() { xl list "$1" | grep -qE " $2 +[0-9.]+$"; }
is_paused() { shows "$1" '..p---'; }
is_unpaused() { shows "$1" '..----'; }

# Much quicker than xl: the watchdog's record begins with the time of the hold, or else with zeros.
is_in_a_hold() {
	local file began=

	for file in "/proc/$WATCHDOG"/fd/*; do
		[[ ! -s $file ]] || read -r -d '' began <"$file" || true
	done
	[[ -n $began ]]
}

has_started() { [[ $(<"$HOME/holds.log") == *'Profiler started'* ]]; }

# The watchdog's alarm is set only by a hold.
has_held() {
	WATCHDOG=${WATCHDOG:-$(pgrep -P "$RECORDER" -x domprof-unpause)} &&
		grep -qs '^it_value: (0, [1-9]' "/proc/$WATCHDOG"/fdinfo/*
}

# start_recorder GUEST: returns once it has begun to hold, with the pids in RECORDER and WATCHDOG.
start_recorder() {
	: >"$HOME/holds.log"
	operf --system-wide --source=xen-timer --guest-detail=stacks --no-vmlinux \
		--passive-domains="$1" --session-dir="$HOME/holds" >"$HOME/holds.log" 2>&1 &
	RECORDER=$! WATCHDOG=
	disown
	poll has_started
	poll has_held
}

# The pids may be others' from here on.
forget_recorder() {
	poll has_state "$WATCHDOG" Z
	RECORDER='' WATCHDOG=''
}

# Returns when the watchdog has done its work.
kill_recorder() {
	signal KILL "$RECORDER"
	kill -s CONT "$WATCHDOG" 2>/dev/null || true
	forget_recorder
}

clean_up() {
	[[ -n $RECORDER ]] || return 0
	kill -s KILL "$RECORDER" || true
	[[ -z $WATCHDOG ]] || kill -s CONT "$WATCHDOG" || true
	cat "$HOME/holds.log"
}

# Few stops fall inside a hold, so each poll tries many.
stops_inside_a_hold() {
	for _ in {1..50}; do
		signal STOP "$RECORDER" && is_in_a_hold && is_paused "$1" && return
		kill -s CONT "$RECORDER"
		nap "0.00$((RANDOM % 9 + 1))"
	done
	return 1
}

# catch_holding GUEST: leaves a recorder stopped in a hold, and its watchdog stopped too.
catch_holding() {
	start_recorder "$1"
	signal STOP "$WATCHDOG"
	poll stops_inside_a_hold "$1"
}

has_exactly_one_pause() {
	is_paused "$1"
	xl unpause "$1"
	is_unpaused "$1"
}

# A process that is stopped and then killed dies at the instruction where it stood, which shows
# whether that was inside a hold. If chance brings fewer than three such kills, aimed ones follow.
survives_kills_at_random() {
	local kills inside=0

	for ((kills = 0; kills < 50; kills++)); do
		start_recorder "$1"
		sleep "0.0$((RANDOM % 90 + 10))"
		signal STOP "$RECORDER"
		if is_in_a_hold; then ((++inside)); fi
		kill_recorder
		is_unpaused "$1"
	done
	echo "# $inside of $kills kills at random were inside a hold"
	for (( ; inside < 3; inside++)); do
		catch_holding "$1"
		kill_recorder
		is_unpaused "$1"
	done
}

# is_undone_by GUEST COMMAND...: once, and with the pause of someone else left standing.
is_undone_by() {
	catch_holding "$1"
	signal KILL "$WATCHDOG" "$RECORDER"
	forget_recorder
	xl pause "$1"
	"${@:2}" 2>&1 | tee "$HOME/holds.log"
	grep -q "Unpaused domain $(xl domid "$1"), " "$HOME/holds.log"
	"${@:2}" 2>&1 | { ! grep Unpaused; }
	has_exactly_one_pause "$1"
}

is_undone_by_the_next_start() {
	is_undone_by "$1" operf --system-wide --source=xen-timer --guest-detail=kernel --no-vmlinux \
		--passive-domains="$1" --session-dir="$HOME/holds" true
}

is_undone_by_opcontrol() {
	is_undone_by "$1" opcontrol --status
}

keeps_the_pause_of_another() {
	catch_holding "$1"
	xl pause "$1"
	kill_recorder
	has_exactly_one_pause "$1"
}

# When the recorder goes on, it must not unpause the guest a second time.
is_ended_while_the_recorder_is_stopped() {
	catch_holding "$1"
	kill -s CONT "$WATCHDOG"
	poll is_unpaused "$1"
	xl pause "$1"
	kill -s CONT "$RECORDER"
	kill -s TERM "$RECORDER"
	poll has_state "$RECORDER" Z
	forget_recorder
	has_exactly_one_pause "$1"
}
