#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# domprof-push, with the real curl, against a stand-in for Pyroscope on loopback.

load common

setup() {
	common_setup
	require_command curl python3
	unset {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY CURL_CA_BUNDLE
	export TZ=UTC
	# Times are given in seconds after this minute.
	BASE=$(($(date +%s) / 60 * 60 - 1800))
	serve
}

# serve [CERTIFICATE KEY]: starts a stand-in, and names it in the settings.
serve() {
	mkdir -p server
	rm -f server/port
	touch server/{rules,requests,stored}
	spawn python3 "$BATS_TEST_DIRNAME/pyroscope.py" server "$@"
	SERVER=$!
	wait_for test -e server/port
	URL=http${1:+s}://127.0.0.1:$(<server/port)
	settings
}

# settings [LINE...]
settings() {
	printf '%s\n' "URL=$URL" "SESSION_DIR=$SESSION" "$@" >settings
	chmod 600 settings
}

# rules [NAME=VALUE...]: how the stand-in differs from a healthy server with the default limits.
rules() {
	printf '%s\n' "$@" >server/rules.new
	mv server/rules.new server/rules
}

push() { domprof-push --settings=settings "$@"; }
push_all() { push --since="@$BASE"; }

# record <SCRIPT: adds to the profile, as make-profile.c describes, but with times after BASE.
record() {
	{
		printf '%s\n' 'setup threads=1' 'event TIMER 1000 ns' 'domain 0 dom0 pv' \
			'image a file path=/gone/a'
		awk -v base="$BASE" '
			function at(seconds) { return sprintf("%.1f", base + seconds) }
			$1 == "slice" { $2 = at($2); $3 = at($3) }
			$NF ~ /^second=/ { $NF = "second=" at(substr($NF, 8)) }
			{ print }'
	} | "$TOP_BUILDDIR/tests/cli/make-profile" "$SESSION"
}

# minutes N...: records minute N with one sample, in the function mN.
minutes() {
	local n

	for n; do
		printf '%s\n' "1 a:m$n app=a" "slice $((n * 60)) $((n * 60 + 60))"
	done | record
}

# The innermost function of each sample that the server has, sorted, on one line.
arrived() { cut -f4 server/stored | sed 's/.*;//' | sort -V | xargs; }
# "SECOND STACK SAMPLES" for each.
rows() { awk -F'\t' -v base="$BASE" '{ print int($1 / 1000) - base, $4, $5 / 1000 }' server/stored | sort -V; }
total() { awk -F'\t' '{ sum += $5 } END { print sum / 1000 }' server/stored; }
statuses() { cut -d' ' -f1 server/requests | xargs; }
series() { cut -f2,3 server/stored | sort -u; }
clock() { date -d "@$((BASE + $1))" +%FT%T; }

# offer [ARGUMENT...]: posts opreport's own pprof, and prints the reply and its status.
offer() {
	opreport --session-dir="$SESSION" --format=pprof -o offered "$@" 2>/dev/null
	curl -q -sg -w '%{http_code}' --data-binary @offered "$URL/ingest?format=pprof&name=${NAME:-x}"
}

# Runs the command that the message in $output gives for what was given up.
follow_advice() {
	[[ $output =~ domprof-push\ (--range=@[0-9]+\.\.@[0-9]+) ]]
	push "${BASH_REMATCH[1]}"
}

@test "each minute arrives once, with its own seconds, as CPU time by host and domain" {
	record <<-EOF
		5 a:main;a:early app=a tgid=7 second=59
		2 a:main;a:early@4 app=a tgid=8 second=59
		3 a:main;a:late app=a tgid=7 second=60
		slice 55 65
		domain 2 web01 hvm
		image k kernel
		4 k:serve comm=nginx flags=1
		slice 110 120
	EOF
	run -0 push_all
	diff -u - <(rows) <<-EOF
		0 a;main;early 7
		60 a;main;late 3
		60 nginx;[truncated];serve 4
	EOF
	diff -u - <(series | tr '\t' ' ') <<-EOF
		process_cpu:cpu:nanoseconds:cpu:nanoseconds domain=dom0,host=testhost,service_name=domprof
		process_cpu:cpu:nanoseconds:cpu:nanoseconds domain=web01,host=testhost,service_name=domprof
	EOF
	run -0 push
	[[ -z $output && $(statuses) == '200 200' ]]
}

@test "pprof itself reads what is sent" {
	require_command go
	go tool -n pprof >/dev/null || skip "this Go has no pprof"
	printf '%s\n' '7 a:main;a:work app=a' 'slice 0 10' | record
	push_all
	run -0 go tool pprof -traces server/last
	[[ $(xargs <<<"$output") == 'Type: cpu '*' 7us work main a '* ]]
}

@test "what a real daemon records arrives whole" {
	require_system_wide
	require_command jq
	build_workload demo.c pushed
	opcontrol --start --event=TIMER:1000000
	push
	./pushed
	opcontrol --stop
	opcontrol --dump
	push --flush
	grep -q $'\tpushed;count_primes\t' server/stored
	opreport --session-dir="$SESSION" --format=json >report.json
	[[ $(jq '[.profile.samples[] | select(.application | test("(^|/)pushed$")).weight] | add' report.json) == \
		"$(awk -F'\t' '$4 ~ /^pushed;/ { sum += $5 } END { printf "%.0f", sum }' server/stored)" ]]
}

@test "nothing is sent until a server is named, and a bad setting is named" {
	refused() {
		settings "$1"
		run -1 push_all
		[[ $output == *"$2"* && $output != *hunter2* ]]
	}

	minutes 0
	run -1 domprof-push --settings=missing
	[[ $output == *missing*'write a line such as URL='* ]]
	refused URL= 'no server is named'
	refused URL=file:///nowhere 'URL is not the address of a server'
	refused "URL=${URL/\/\////me:hunter2@}" 'give credentials as USER and PASSWORD'
	refused TENNANT=a 'settings:3: there is no such setting; did you mean TENANT?'
	refused hunter2 'settings:3: this is no setting'
	refused 'TOKEN="hunter2' 'settings:3: the value does not end with its quote'
	refused $'TENANT=a\rurl = elsewhere' 'TENANT holds a control character'
	refused 'SERVICE=a{b=c}&d' 'Pyroscope would refuse SERVICE='
	refused LABELS=pid 'choose from domain, process, cgroup and mode'
	refused MAX_SERIES=0 'give 1 or more'
	refused PASSWORD=hunter2 'give either USER and PASSWORD, or TOKEN'
	settings TOKEN=hunter2
	chmod o+r settings
	run -1 push_all
	[[ $output == *'chmod 600'* && ! -s server/requests ]]
}

@test "settings may be written as an editor on Windows, or a user of the shell, would" {
	minutes 0
	printf '\xef\xbb\xbf# Ours\r\n\r\nexport URL="%s/" # here\r\n SESSION_DIR = %s\r\nhost=h#1 # it' \
		"$URL" "$SESSION" >settings
	push_all
	[[ $(series) == *',host=h#1,'* ]]
}

@test "the first run begins with the last minute, and an outage after it loses nothing" {
	minutes 0
	run -0 push
	[[ ! -s server/requests ]]
	read -r position _ <"$SESSION/push/position"
	((position >= (BASE + 1740) * 10 ** 9))

	kill "$SERVER"
	wait "$SERVER" || true
	run -1 push_all
	[[ $output == *"$URL did not take the samples of $(clock 0)..$(clock 60): curl: "* ]]
	serve
	minute=0
	for fault in 503 401 404 302 storage storage; do
		minutes $((++minute))
		rules fault=$fault
		run -1 push
		[[ $output == *'the next run tries again' && $output != *$'\e'* ]]
	done
	[[ ! -s server/stored ]]
	rules
	run -0 push
	run -0 push
	[[ $(arrived) == 'm0 m1 m2 m3 m4 m5 m6' ]]
}

@test "an outage of the server's storage loses nothing, however many runs it lasts" {
	rules fault=storage
	minutes 0
	run -1 push_all
	for _ in {1..11}; do
		run -1 push
	done
	rules
	run -0 push
	[[ $(arrived) == m0 ]]
}

@test "no more than 100 requests are held, and later minutes wait in the store" {
	rules fault=storage
	minutes 0
	run -1 push_all
	parts=("$SESSION"/push/held/*)
	tee "${parts[0]%-0-0}"-{1..98}-0 <"${parts[0]}" >/dev/null
	minutes 1 2 3
	run -1 push
	[[ $(find "$SESSION/push/held" -type f | wc -l) == 100 ]]
	rm "${parts[0]%-0-0}"-{1..98}-0
	rules
	run -0 push
	[[ $(arrived) == 'm0 m1 m2 m3' ]]
}

@test "what is too old for the server is given up in one step, and can be sent later" {
	minutes -300 -200 -100 0 1
	run -2 push --since="@$((BASE - 18000))"
	[[ $output == *"gave up: "*"$(clock -18000).."*reject-older-than* ]]
	[[ $(statuses) == '422 200 200' && $(arrived) == 'm0 m1' ]]
	rules older-than=86400
	follow_advice
	run -0 push
	[[ $(arrived) == 'm0 m1 m-100 m-200 m-300' ]]
}

@test "a minute that breaks a limit is given up, and later ones go on" {
	printf '%s\n' '1 a:x' '1 a:y' 'slice 0 60' | record
	minutes 1
	rules samples=1
	run -2 push_all
	[[ $output == *"gave up: "*"$(clock 0)..$(clock 60)"*'samples count limit'* ]]
	[[ $(arrived) == m1 ]]
	rules
	follow_advice
	[[ $(arrived) == 'm1 x y' ]]
	run -1 push --range="@$((BASE + 600)).."
	[[ $output == *'holds no samples of that time'* ]]
}

@test "a minute that is always refused for no clear cause blocks no other, and is given up" {
	rules poison=m0
	minutes 0 1
	run -1 push_all
	[[ $(arrived) == m1 ]]
	for minute in {2..10}; do
		minutes "$minute"
		run -1 push
	done
	minutes 11
	run -2 push
	[[ $output == *"gave up: "*"$(clock 0)..$(clock 60)"* ]]
	run -0 push
	[[ $(arrived) == "$(echo m{1..11})" ]]
}

@test "a minute that meets the rate limit is sent later" {
	minutes 0
	rules burst=1
	run -1 push_all
	[[ $output == *'HTTP 429'*'rate limit'* ]]
	rules
	run -0 push
	[[ $(statuses) == '429 429 200' && $(arrived) == m0 ]]
}

@test "after a lost reply, that request alone is repeated, with the same bytes" {
	minutes 0 1
	rules reply=lost
	run -1 push_all
	rules
	# Even if the minute would now be encoded differently.
	settings HOST=renamed
	run -0 push
	[[ $(arrived) == 'm0 m0 m1' && $(sort -u server/requests | wc -l) == 2 ]]
}

@test "a second pusher is refused, and a request to stop waits for the reply" {
	minutes 0 1
	settings TOKEN=hunter2
	rules reply=held
	spawn domprof-push --settings=settings --since="@$BASE"
	pusher=$!
	wait_for test -s server/requests
	run -1 push
	[[ $output == *'another domprof-push is sending'* ]]

	curl=$(pgrep -P "$pusher" -x curl)
	run -1 grep -a hunter2 /proc/{"$pusher","$curl"}/{cmdline,environ}
	# As systemd does, to each process of the service.
	kill -TERM "$pusher" "$curl"
	rules
	wait "$pusher" || ended=$?
	[[ $ended == 143 && $(arrived) == m0 ]]
	run -0 push
	[[ $(arrived) == 'm0 m1' ]]
}

@test "a kill at any step that changes a file loses nothing, and repeats at most one request" {
	require_command strace
	strace -o /dev/null true || skip "strace cannot trace here"
	printf '%s\n' '1 a:x' 'event FAULTS 1 events' '1 a:y' 'slice 0 60' | record
	minutes 1
	for calls in '/^rename' '/^unlink' fsync; do
		for ((step = 1; ; step++)); do
			rm -rf "$SESSION/push"
			mkdir "$SESSION/push"
			echo "${BASE}000000000 0 0" >"$SESSION/push/position"
			: >server/requests
			: >server/stored
			ASAN_OPTIONS=detect_leaks=0 run strace -o /dev/null -e "trace=$calls" \
				-e "inject=$calls:signal=KILL:when=$step" domprof-push --settings=settings
			((status)) || break
			((status == 137))
			push
			[[ $(sort -u server/stored | cut -f4 | sed 's/.*;//' | sort | xargs) == 'm1 x y' ]]
			(($(sort -u server/requests | wc -l) == 3 && $(wc -l <server/requests) <= 4))
			[[ $(find "$SESSION/push" -type f -printf %f) == position ]]
		done
		((step > 3))
	done
}

@test "a damaged position stops it until --since gives one" {
	minutes 0
	push_all
	echo 12 >"$SESSION/push/position"
	minutes 1
	run -1 push
	[[ $output == *'position is damaged'*--since* ]]
	push --since="@$((BASE + 60))"
	[[ $(arrived) == 'm0 m1' ]]
}

@test "a session directory that others can write to is refused" {
	minutes 0
	chmod o+w "$SESSION"
	run -1 push_all
	[[ $output == *'others can write'* && ! -e $SESSION/push ]]
}

@test "a minute that is still being recorded waits, unless it is flushed" {
	# The store ends ahead of the clock, so that no delay of this test can finish the minute.
	now=$(($(date +%s) - BASE))
	minutes 0
	printf '%s\n' "1 a:fresh second=$((now - 1))" "1 a:ahead second=$((now + 3000))" \
		"slice $((now - 1)) $((now + 3001))" | record
	push_all
	# Only a run that began over 15 s after the sample may have sent it.
	[[ $(arrived) == m0 ]] || (($(date +%s) - BASE >= now + 15))
	push --flush
	[[ $(arrived) == 'fresh m0' ]]
}

@test "a stopped daemon's last seconds are sent, and those after a restart in the same second" {
	printf '%s\n' '1 a:before second=30' 'slice 20 30.5' | record
	push_all
	[[ $(arrived) == before ]]
	printf '%s\n' '1 a:after second=30' 'slice 30.5 40' | record
	push
	[[ $(arrived) == 'after before' ]]
}

@test "a year without samples costs no request" {
	rules older-than=99999999
	minutes -525600 -1000 3
	echo 'slice 240 900' | record
	run -0 push --since=@0
	[[ $(statuses) == '200 200 200' ]]
	[[ $(rows | cut -d' ' -f1 | sort -n | xargs) == '-31536000 -60000 180' ]]
}

@test "what --save took away is sent from the saved profiles, but not from a copy" {
	minutes 0
	push_all
	minutes 1
	opcontrol --save='first,*'
	minutes 2
	opcontrol --save=second
	minutes 3
	cp -r "$SESSION/samples/current" "$SESSION/samples/copy"
	run -0 push
	[[ $(arrived) == 'm0 m1 m2 m3' ]]
}

@test "what was reset or dropped before it was sent is said once" {
	minutes 0
	push_all
	minutes 1
	opcontrol --reset
	minutes 2
	run -2 push
	[[ $output == *"any samples of $(clock 60)..$(clock 120) were removed before they were sent"* ]]
	minutes 3
	minutes 4
	rm "$SESSION"/samples/current/0000000[12].seg
	run -2 push
	[[ $output == *"any samples of $(clock 180)..$(clock 240) were removed"* ]]
	run -0 push
	[[ $(arrived) == 'm0 m2 m4' ]]

	push --flush
	opcontrol --reset
	run -0 push
}

@test "a minute that is ahead of the server's clock waits" {
	minutes 0
	rules newer-than=-3000
	run -1 push_all
	[[ $output == *"compare this host's clock with the server's"* ]]
	rules
	run -0 push
	[[ $(arrived) == m0 ]]
}

@test "a clock that was a month ahead neither blocks nor skips the true minutes" {
	month=$((30 * 86400))
	printf '%s\n' '1 a:m0 second=5' "1 a:future second=$month" "slice 0 $((month + 60))" | record
	push_all
	# What a run at that time leaves, once the server has refused its minute.
	from=$((BASE + month))000000000 to=$((BASE + month + 60))000000000
	echo "$((BASE + 60))000000000 $to 1" >"$SESSION/push/position"
	cp server/last "$SESSION/push/outbox/$from-$to-0-0"
	minutes 1
	run -0 push
	minutes 2
	run -0 push
	[[ $(arrived) == 'm0 m1 m2' ]]
}

@test "a clock that is set back sends nothing twice, and is said" {
	minutes 0
	push_all
	echo "$((BASE + 86400))000000000 0 1" >"$SESSION/push/position"
	run -1 push
	[[ $output == *"the clock has been set back"*"$(clock 86400)"*--since=-1s* ]]
	run -0 push --since=-1s
	[[ $(arrived) == m0 ]]
}

@test "thousands of processes and cgroups make one series, where opreport's pprof is refused" {
	awk 'BEGIN { for (i = 1; i <= 2600; i++) print (i > 2598 ? 9 : 1), "a:f comm=p" i, "cgroup=/c" i, "tgid=" i
		print "slice 0 60" }' | record
	[[ $(offer) == *'series limit'*429 ]]
	push_all
	[[ $(series | wc -l) == 1 && $(total) == 2616 ]]

	: >server/stored
	settings LABELS=process,cgroup,mode MAX_SERIES=3
	push_all
	diff -u - <(series | cut -f2) <<-EOF
		cgroup=/c2599,host=testhost,mode=user,process=p2599,service_name=domprof
		cgroup=/c2600,host=testhost,mode=user,process=p2600,service_name=domprof
		cgroup=[other],host=testhost,mode=[other],process=[other],service_name=domprof
	EOF
	[[ $(total) == 2616 ]]
}

@test "a minute of too many stacks is sent in parts, each with a time of its own" {
	awk 'BEGIN { for (i = 0; i < 16200; i++) print "1 a:f" int(i / 100) ";a:g" i % 100
		print "slice 0 60" }' | record
	[[ $(offer) == *'samples count limit'*422 ]]
	push_all
	[[ $(statuses) == '422 200 200' && $(total) == 16200 ]]
	[[ $(cut -f1 server/stored | uniq | xargs) == "${BASE}000 ${BASE}001" ]]
}

@test "a minute of too many bytes is sent in parts, and a deep stack keeps its inner end" {
	awk 'BEGIN { long = sprintf("%1000s", ""); gsub(/ /, "x", long)
		for (i = 0; i < 2500; i++) print "1 a:f" i long
		printf "1 "; for (i = 0; i < 1020; i++) printf "a:g%d%s;", i, long; print "a:leaf"
		print "slice 0 60" }' | record
	[[ $(offer) == *'rate limit'*429 ]]
	push_all
	[[ $(total) == 2501 && $(statuses) =~ ^429(\ 200)+$ ]]
	grep -q $'\ta;\\[truncated\\];g24x.*;leaf\t' server/stored
}

@test "names and events that the server would refuse are made to fit" {
	long=$(printf '%%c3%%a9%.0s' {1..1500})
	record <<-EOF
		1 a:f%0a%ff comm=x{a=b},%22%1b%ff cgroup=/$long
		event page-faults 1 events
		2 a:g comm=y
		slice 0 60
	EOF
	[[ $(offer) == *'sample type contains -'*422 ]]
	[[ $(offer event:TIMER) == *'label value too long'*422 ]]
	[[ $(NAME='a+b' offer) == *400 ]]
	settings LABELS=process,cgroup 'HOST=h&name={x}'
	push_all
	diff -u - <(cut -f2- server/stored | sed 's/\(é\)\{449\},/LONG,/' | tr '\t' ' ') <<-'EOF'
		process_cpu:cpu:nanoseconds:cpu:nanoseconds cgroup=/LONG,host=h&name={x},process=x{a=b},"\x1b\xff,service_name=domprof x{a=b},"\x1b\xff;f\x0a\xff 1000
		page_faults:page_faults:count:page_faults:count host=h&name={x},process=y,service_name=domprof y;g 2
	EOF
}

@test "the tenant and the credentials arrive as they were written" {
	# shellcheck disable=SC2016 # It must not be expanded.
	password='a"b\n $(touch run) #:c'
	minutes 0
	rules 'tenant=team "a"' "authorization=Basic $(printf %s "me:$password" | base64 -w0)"
	settings USER=me "PASSWORD='$password'"
	run -1 push_all
	[[ $output == *'HTTP 401'*'check TENANT'* ]]
	settings USER=me "PASSWORD='$password'" 'TENANT=team "a"'
	push
	minutes 1
	rules 'authorization=Bearer a\b'
	settings 'TOKEN=a\b'
	push
	[[ $(arrived) == 'm0 m1' && ! -e run ]]
}

@test "HTTPS needs a certificate that is trusted" {
	require_command openssl
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key \
		-out certificate -subj /CN=stand-in -addext subjectAltName=IP:127.0.0.1 2>/dev/null
	serve certificate key
	echo insecure >"$HOME/.curlrc"
	minutes 0
	run -1 push_all
	[[ $output == *certificate*CA_FILE* && ! -s server/requests ]]
	settings "CA_FILE=$PWD/certificate"
	push
	[[ $(arrived) == m0 ]]
}

@test "without curl it says so, and loses nothing" {
	minutes 0
	run -1 env PATH=/nonexistent "$(command -v domprof-push)" --settings=settings --since="@$BASE"
	[[ $output == *'cannot run curl'*'install it'* ]]
	push
	[[ $(arrived) == m0 ]]
}

@test "an outage so long that history is merged meanwhile loses nothing, and sends nothing twice" {
	past() { "$TOP_BUILDDIR/tests/bench/history" "$SESSION" "$@" "$(realpath "$BASH")"; }
	local days=$((2 * 24 * 3600))

	rules older-than=$((2 * days))
	past rate=1 seconds=300 ago=$((days + 1800))
	push --since=-3d
	[[ $(total) == 300000 ]]
	past rate=1 seconds=1800 ago=$days
	past rate=0 seconds=10
	[[ ! -e $SESSION/samples/current/00000004.seg ]]
	push
	[[ $(total) == 2100000 ]]
}

@test "the rest of a period is sent after its first minute waited for the server and it was merged" {
	BASE=$((($(date +%s) - 2 * 24 * 3600) / 3600 * 3600))
	rules older-than=$((4 * 24 * 3600))
	minutes 8 9
	push_all
	printf '%s\n' '1 a:m10 app=a' 'slice 603 660' | record
	minutes 11 12
	kill "$SERVER"
	wait "$SERVER" || true
	run -1 push
	"$TOP_BUILDDIR/tests/bench/history" "$SESSION" rate=0 seconds=10 "$(realpath "$BASH")"
	[[ ! -e $SESSION/samples/current/00000001.seg ]]
	serve
	push
	[[ $(arrived) == 'm8 m9 m10 m11 m12' ]]
}
