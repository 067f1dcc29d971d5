#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# A real server: PostgreSQL on a socket in a scratch folder, with a table lock planted in a load.

load common
load operf

setup() {
	common_setup
	require_root
	require_system_wide
	require_command setpriv
	POSTGRES=$(find /usr/lib/postgresql -name pgbench -printf '%h\n' 2>/dev/null | sort -V | tail -1)
	[[ $POSTGRES ]] || skip "PostgreSQL is not installed: ./bootstrap packages postgres"
	PATH=$POSTGRES:$PATH
	# It refuses to run as root, and the folders above ours are private.
	PLACE=$(mktemp -d /tmp/domprof-test.XXXXXX)
	chown 65534 "$PLACE"
	export PGHOST=$PLACE PGUSER=test PGDATABASE=postgres
	as_server initdb --no-sync --auth=trust --username=test data >/dev/null
	as_server pg_ctl --wait --pgdata=data --log=log \
		--options="-c listen_addresses= -c unix_socket_directories=$PLACE -c fsync=off" start
	pgbench --initialize --quiet
}

teardown() {
	common_teardown
	[[ -n ${PLACE-} ]] || return 0
	as_server pg_ctl --wait --pgdata=data --mode=immediate stop || true
	rm -r "$PLACE"
}

as_server() { env -C "$PLACE" setpriv --reuid=65534 --regid=65534 --clear-groups "$@" 3>&-; }

sql() { psql --no-psqlrc --quiet --tuples-only --no-align --command="$1"; }

clients() { sql "select pid from pg_stat_activity where application_name = 'pgbench' and state is not null" | paste -sd,; }

has_load() { (($(sql 'select count(*) from pgbench_history') > 200)); }

@test "the top waiting stack of the clients' back ends is the table lock, for as long as it was held" {
	record_in_background --wait --pid="$(head -1 "$PLACE/data/postmaster.pid")"
	spawn pgbench --no-vacuum --client=4 --builtin=simple-update --time=600 >/dev/null
	load=$!
	wait_for has_load
	back_ends=$(clients)
	held=$(sql "begin; lock table pgbench_accounts; create temp table since as select clock_timestamp() t;
		select pg_sleep(4); select extract(epoch from clock_timestamp() - t) from since; commit" | tail -1)
	kill "$load"
	end_recording

	opreport --session-dir="$SESSION" --format=folded event:WAIT "pid:$back_ends" |
		awk '{ print $NF, $0 }' | sort -n | tail -1 | tee top
	grep -E ';LockRelationOid;.*;ProcSleep;WaitLatch;' top
	# Folded stacks count microseconds.
	awk -v planted="$held" '{ exit !($1 / 4e6 > 0.9 * planted && $1 / 4e6 < 1.1 * planted) }' top
}
