#!/bin/sh
# SPDX-License-Identifier: GPL-3.0-or-later
# opcontrol: sorts the words of OProfile's command line into settings and one action, and hands
# them to opcontrol-helper in their long --name=value form.
set -eu

fail() {
	printf '%s\n' "$1" >&2
	exit 1
}

# Found from here, so that a build tree and a moved installation both work.
self=$(readlink -f -- "$0")
bindir=${self%/*}
helper=$bindir/opcontrol-helper
[ -x "$helper" ] || helper=$bindir/@BIN_TO_LIBEXEC@/opcontrol-helper
[ -x "$helper" ] || fail "opcontrol error: $helper is missing; install domprof again"

[ $# -gt 0 ] || set -- --help

action='' # as typed
setup='' has_setting='' has_session_dir='' verbose='' status='' list_events=''

take_action() {
	[ -z "$action" ] || fail "Option \"$1\" not valid with other options."
	action=$1
}

# Each word is taken off the front, and its long form is put at the back.
left=$#
while [ "$left" -gt 0 ]; do
	word=$1
	typed=${word%%=*}
	shift
	left=$((left - 1))

	case $typed in
	-c) name=--callgraph ;;
	-d) name=--dump ;;
	-e) name=--event ;;
	-h) name=--shutdown ;;
	-i) name=--image ;;
	-l) name=--list-events ;;
	-p) name=--separate ;;
	-s) name=--start ;;
	-t) name=--stop ;;
	-V) name=--verbose ;;
	*) name=$typed ;;
	esac

	takes_value=''
	case $name in
	-\? | --help | --usage) exec "$helper" "$name" >&2 ;;
	-v | --version) exec "$helper" --version ;;
	--status) status=yes ;;
	--setup) setup=yes ;;
	--verbose) verbose=yes ;;
	--init | --start-daemon | --start | --dump | --stop | --shutdown | --reset | --deinit | --check)
		take_action "$typed" ;;
	--list-events) take_action "$typed" && list_events=yes ;;
	--save) take_action "$typed" && takes_value=yes ;;
	--session-dir) has_session_dir=yes takes_value=yes ;;
	--no-vmlinux | --unsafe-counts | --xen-trace | --wait | --keep-detail) has_setting=yes ;;
	--event | --source | --separate | --callgraph | --unwind | --image | --vmlinux | \
		--kernel-range | --xen | --passive-domains | --domains | --passive-images | \
		--domains-images | --domain-images | --active-domains | --active-domain | \
		--session-group | --max-size | --max-age | --buffer-size | --buffer-watershed | \
		--cpu-buffer-size | --guest-detail | --stack-size)
		has_setting=yes takes_value=yes ;;
	--note-table-size) fail "Option \"$typed\" is only valid for Linux 2.4; leave it out." ;;
	--s390hwsampbufsize) fail "Option \"$typed\" is only valid on System z; leave it out." ;;
	*) exec "$helper" --unknown="$typed" ;;
	esac

	if [ "$word" != "$typed" ]; then
		name=$name=${word#*=}
	elif [ -n "$takes_value" ]; then
		if [ "$left" -eq 0 ] || [ "${1#-}" != "$1" ]; then
			fail "No value given for option $typed. See opcontrol --help"
		fi
		name=$name=$1
		shift
		left=$((left - 1))
	fi
	set -- "$@" "$name"
done

# --status answers before anything else on the line is judged or takes effect.
if [ -z "$status" ]; then
	if [ -n "$setup" ] && [ -z "$has_setting$has_session_dir" ]; then
		fail 'No options specified for --setup.'
	fi
	case $action in
	'' | --start | --start-daemon | --check) ;;
	*) [ -z "$setup$has_setting" ] || fail "Option \"--setup\" not valid with \"$action\"." ;;
	esac
	case $action in
	-s | --start | --start-daemon) ;;
	*) [ -z "$verbose" ] || fail 'Option "--verbose" may only be used with --start or --start-daemon.' ;;
	esac
	[ -z "$list_events" ] || exec "$bindir/ophelp"
fi

exec "$helper" --daemon="$bindir/oprofiled" "$@"
