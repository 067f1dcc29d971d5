# SPDX-License-Identifier: GPL-3.0-or-later
# What must be seen inside a guest that runs the workloads of doc/testing.md: `load programs`.
#
# A case records several guests at once, and then makes these checks of each. They read the files
# `rows` and `effective-looks`, which has_looks and stop_and_read leave.

# shellcheck source=tests/xen/xen.bash
source "$BATS_TEST_DIRNAME/xen.bash"

# A case whose guests' cgroups cannot be known takes that key out.
ROW_KEYS=domain,process,thread,mode,image,function,cgroup

FETCHED=$SHARE/fetched

# Effective looks under emulation. It decides only when has_looks polls first.
USUAL_LOOKS_PER_SECOND=70

# Guests with other kernels than dom0's.
OTHERS=(oldest isolated newest)

destroy_others() {
	[[ -z $RIG_SKIP ]] || return 0
	rig run "for guest in ${OTHERS[*]}; do xl destroy \$guest 2>/dev/null; done; true"
}

start_others() {
	start_guests 'pv oldest --disk --kernel 5.10 --vcpus 2' \
		'pvh isolated --disk --kernel 6.12 --pti --vcpus 2' 'hvm newest --disk --kernel newest --pti'
	rig run "for guest in ${OTHERS[*]}; do xl vcpu-pin \$guest all 0; done"
	rig run --in isolated 'grep -qw pti /proc/cpuinfo'
	rig run --in newest 'grep -qw pti /proc/cpuinfo'
}

# Gives the three standing guests their disks.
plug_disks() {
	once disks start_guests 'pv pv --disk' 'pvh pvh --disk' 'hvm hvm --disk'
}

# put_to_work GUEST WORKLOAD...: until the test ends. The programs of which each function is checked
# have finished starting when it returns: that takes a few hundredths of a second of their CPU time.
put_to_work() {
	BUSY+=("$1")
	rig run --in "$1" "work ${*:2} || exit"'
	for pid in $(cat /run/busy); do
		while grep -qsE "[(](sh|taskset|work)[)]|[(](miner|server|places)[)]( [^ ]+){11} [0-2]?[0-9] " /proc/$pid/stat; do
			sleep 0.1
		done
	done'
}

# The same while the daemon runs, which does not sample the start-up code.
put_to_work_unseen() {
	rig run 'opcontrol --stop'
	put_to_work "$@"
	rig run 'opcontrol --start'
}

# start_timer GUEST,... [OPTION...]: dom0 gets the CPU that the guests do not have.
start_timer() {
	rig run "xl vcpu-pin 0 all 1
		opcontrol --start --no-vmlinux --source=xen-timer --passive-domains=$*"
}

# read_rows OPTIONS
read_rows() {
	rig run "opreport --by=$ROW_KEYS --format=csv $1" 2>row-messages | tr -d '"' >rows
}

# fetch_profile ACTION: after that action of opcontrol, copies the profile to $FETCHED.
fetch_profile() {
	rm -rf "$FETCHED"
	mkdir -p "$FETCHED/samples"
	rig run "opcontrol $1 && cp -r /var/lib/oprofile/samples/current /share/fetched/samples"
	stored.py looks "$FETCHED" >effective-looks
}

# Also leaves all that the daemon has stored, unpacked, in the file `stored`.
stop_and_read() {
	fetch_profile --shutdown
	read_rows ''
	stored.py bytes "$FETCHED" >stored
	cat row-messages effective-looks
	grep -v ,Domain-0, rows | head -n 100
}

# count GUEST [KEY=PATTERN | KEY!=PATTERN]...: the samples in the rows whose whole values match so.
count() {
	awk -F , -v terms="$(IFS=, && echo "domain=$*")" '
		NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; next }
		{
			for (i = split(terms, term, ","); i > 0; i--) {
				split(term[i], side, /!?=/)
				if (($column[side[1]] ~ "^(" side[2] ")$") == (term[i] ~ /!=/))
					next
			}
			sum += $1
		}
		END { print sum + 0 }' rows
}

# all_looks_at GUEST: the effective looks, which stored.py explains.
all_looks_at() {
	awk -v guest="$1" '$1 == guest { looks = $2 } END { print looks + 0 }' effective-looks
}

# looks_at GUEST TERM...: those samples' part of them.
looks_at() {
	local sampled='process!=.unsampled.' all

	all=$(count "$1" "$sampled")
	echo $((all ? $(all_looks_at "$1") * $(count "$@" "$sampled") / all : 0))
}

# has_looks COUNT TERM GUEST...: whether the running daemon has stored that many of each guest.
# A workload that is never named ends the wait too, and then fails the checks.
#
# Each dump holds the timer up, and the one heavy look that follows undoes hundreds of effective
# looks. So it polls only when the looks should be there, and makes the report outside the machine.
has_looks() {
	local guest looks

	: "${WAITING_SINCE:=$SECONDS}"
	sleep "${NEXT_POLL:-$((1 + $1 / USUAL_LOOKS_PER_SECOND))}"
	fetch_profile --dump >/dev/null
	opreport --session-dir="$FETCHED" --by="$ROW_KEYS" --format=csv 2>row-messages | tr -d '"' >rows
	for guest in "${@:3}"; do
		looks=$(looks_at "$guest" "$2")
		((looks < $1 && $(all_looks_at "$guest") <= 2 * $1 + 500)) || continue
		NEXT_POLL=$((1 + ($1 - looks) * (SECONDS - WAITING_SINCE) / (looks + 1)))
		NEXT_POLL=$((NEXT_POLL > 15 ? 15 : NEXT_POLL))
		return 1
	done
	unset NEXT_POLL WAITING_SINCE
}

# mostly 'TERM...' GUEST [TERM...]: the guest has such samples, and 95 % of them also meet the first terms.
mostly() {
	local all right terms

	read -ra terms <<<"$1"
	all=$(count "${@:2}") right=$(count "${@:2}" "${terms[@]}")
	echo "$right of $all samples of ${*:2} have $1"
	((all > 0 && 100 * right >= 95 * all))
}

# none GUEST TERM...
none() {
	echo "$(count "$@") samples of $* must be none"
	(($(count "$@") == 0)) || { grep ",$1," rows; return 1; }
}

# some GUEST TERM...
some() {
	echo "$(count "$@") samples of $* must be some"
	(($(count "$@") > 0))
}

# margin_of LOOKS: 3.5 standard deviations, in points, of a share of 75 % on so many looks.
margin_of() {
	awk -v looks="$1" 'BEGIN { print 3.5 * 100 * sqrt(0.75 * 0.25 / looks) }'
}

# pair_is_split GUEST POINTS: as the guest's own scheduler counts, to within that many points.
pair_is_split() {
	local truth share looks

	truth=$(rig run --in "$1" 'cat /proc/$(pidof miner)/schedstat /proc/$(pidof server)/schedstat' |
		awk '{ ran[NR] = $1 } END { print 100 * ran[1] / (ran[1] + ran[2]) }')
	looks=$(looks_at "$1" 'process=miner|server')
	share=$((100 * $(count "$1" process=miner)))/$(count "$1" 'process=miner|server')
	awk "BEGIN { printf \"# $1: miner has %.1f %% of the pair by $looks looks, and %.1f %% by the guest\n\", $share, $truth }" >&3
	# The first is only about the workload. A shorter run has more of its start, when the two are equals.
	is_true "($truth - 75) ^ 2 < (0.4 * $2) ^ 2 && $(margin_of "$looks") <= $2"
	is_true "($share - $truth) ^ 2 < $2 ^ 2"
}

# A sample that is given to the wrong program falls in a function that never runs there, or has the
# name of another program's function.
no_name_is_wrong() {
	local program

	none "$1" 'function=never_runs_.*'
	for program in miner server brief{1..4}; do
		none "$1" "function=${program}_works" "process!=$program"
	done
}

pair_is_named() {
	local program

	for program in miner server; do
		mostly "image=$program function=${program}_works" "$1" "process=$program" mode=user
		none "$1" "process=$program" mode=user "function!=${program}_works|main|.no symbols."
	done
	no_name_is_wrong "$1"
	# Nor may the pair's samples hide in a row without a process.
	mostly 'process!=.unknown.|.*address.space.*' "$1" mode=user
}

# Its programs live for milliseconds, so not each of their samples needs a name.
storm_is_named() {
	some "$1" 'process=brief[1-4]' 'function=brief[1-4]_works'
	some "$1" 'process=fork-storm|brief[1-4]' mode=kernel
	none "$1" 'process=fork-storm|brief[1-4]' 'cgroup!=/work/storm|.unknown.'
	no_name_is_wrong "$1"
}

places_are_told_apart() {
	local in_libc='(__)?(random|random_r|clock_gettime)'

	mostly "function=$in_libc" "$1" process=places image=libc.so.6
	none "$1" process=places image=libc.so.6 "function!=$in_libc|.no symbols."
	some "$1" process=places image=libc.so.6 'function=random(_r)?'
	some "$1" process=places 'image=.vdso.*'
	some "$1" process=places 'image=anon.*'
	mostly 'image=places|libc.so.6|.vdso.*|anon.*' "$1" process=places mode=user
	mostly cgroup=/work/places "$1" process=places
}

threads_are_named() {
	mostly thread=parser "$1" process=named-threads function=parse
	mostly thread=log.writer "$1" process=named-threads function=write_log
	none "$1" function=parse 'thread!=parser|.unknown.'
	none "$1" function=write_log 'thread!=log.writer|.unknown.'
}

# module_is_named GUEST MODULE FUNCTION
module_is_named() {
	mostly "function=$2_.*" "$1" "image=$2(.ko)?"
	mostly "process=kernel-hash cgroup=/work/$2 image=$2(.ko)?" "$1" "function=$3"
}

# stacks_reach GUEST PATTERN: 95 % of the system call's samples have such a stack, counting those in
# its busy function that have no process. Reads the file `folded`.
stacks_reach() {
	awk -v start="$1;system-calls;" -v pattern="$2" '
		(index($0, start) == 1 && /_\[k\] [0-9]+$/) || /chacha_permute_\[k\] [0-9]+$/ {
			all += $NF
			reached += $0 ~ pattern ? $NF : 0
		}
		END {
			print reached + 0, "of", all + 0, "samples in", start, "match", pattern
			exit !(all > 0 && reached >= 0.95 * all)
		}' folded
}

system_call_is_unwound() {
	local in_kernel='entry_SYSCALL_64[a-z_]*_.k.;do_syscall_64_.k.;'

	rig run "opreport --format=folded domain:$1" >folded 2>/dev/null
	awk '/system-calls|chacha/ { print $NF, $0 }' folded | sort -rn | head
	stacks_reach "$1" "$in_kernel"
	stacks_reach "$1" ";main;outer;inner;$in_kernel"
	grep -q 'getrandom_.k.;.*chacha_permute_.k. ' folded
}

# is_gone_soon GUEST: destroys it. Xen lists a domain for as long as dom0 has a page of it mapped.
is_gone_soon() {
	local waited

	waited=$(rig run "id=\$(xl domid $1); xl destroy \$id; start=\$(date +%s%N)
		timeout 30 sh -c \"while xl list | grep -qE '^[^ ]+ +\$id '; do :; done\"
		echo \$(((\$(date +%s%N) - start) / 1000000))")
	echo "# $1 was gone after $waited ms" >&3
	((waited < 3000))
}

# pair_is_measured GUEST POINTS WORKLOAD...: by the running daemon, until the margin is that small.
# Guests take turns at this, since the looks at guests that wait for one CPU weigh far less equally.
pair_is_measured() {
	put_to_work_unseen "$1" "${@:3}"
	await has_looks $((23000 / $2 ** 2 + 1)) 'process=miner|server' "$1" # The inverse of margin_of.
	grep ",$1," rows | head -n 40
	pair_is_split "$1" "$2"
	pair_is_named "$1"
	storm_is_named "$1"
	rig run --in "$1" idle
}

# In the standing guests, beside a fork storm. In the PV guest it is dynamically linked, on the disk.
pairs_are_measured() {
	start_timer pv,pvh,hvm
	pair_is_measured pv 5 disk-pair storm
	pair_is_measured pvh 5 pair storm
	pair_is_measured hvm 5 pair storm
	stop_and_read
}

# all_is_seen DETAIL GUEST...: libc, the vDSO, threads, a module, and with stacks a system call.
all_is_seen() {
	local detail=$1 guest

	shift
	start_timer "$(IFS=, && echo "$*")" --guest-detail="$detail"
	for guest; do
		put_to_work_unseen "$guest" places threads wp512 system-calls
		# The rarest of what must be seen has a 25th of the time: 300 looks miss it once in 200,000 times.
		await has_looks 300 'mode=user|kernel' "$guest"
		rig run --in "$guest" idle
		[[ $detail == stacks ]] || continue
		# Enough of the system call that no single look is near 5 % of it.
		rig run --in "$guest" 'work system-calls'
		await has_looks 300 process=system-calls "$guest"
		rig run --in "$guest" idle
	done
	stop_and_read
	for guest; do
		places_are_told_apart "$guest"
		threads_are_named "$guest"
		module_is_named "$guest" wp512 wp512_process_buffer
		mostly process=system-calls "$guest" function=chacha_permute
		[[ $detail != stacks ]] || system_call_is_unwound "$guest"
	done
}
