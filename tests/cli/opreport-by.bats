#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# opreport --by and --format=csv, and the tags that are named after their keys.

load common
load report

FORMAT_1=archive-of-format-1

# server_script [SEPARATE]: 200 ms in two processes of one program, another, and a kernel thread.
server_script() {
	cat <<-EOF
		setup separate=${1:-0} threads=1
		event TIMER 1000000 ns
		domain 0 testhost native
		image app file path=/gone/bin/nginx
		image tool file path=/gone/bin/tool
		image lib file path=/gone/lib/libc.so
		image kernel kernel
		70 app:main;app:parse app=app comm=nginx thread=worker-1 tgid=10 cgroup=/web
		30 app:main;lib:copy app=app comm=nginx thread=worker-1 tgid=10 cgroup=/web
		20 app:main;app:parse app=app comm=nginx thread=worker-2 tgid=10 cgroup=/web
		slice 1000 1010
		40 app:main;app:parse app=app comm=nginx thread=worker-1 tgid=11 cgroup=/web
		15 tool:work;kernel:sys_read app=tool comm=backup thread=backup tgid=20 cgroup=/batch
		15 tool app=tool comm=backup thread=backup tgid=20 cgroup=/batch
		10 kernel:flush comm=kworker/0:1 thread=kworker/0:1 tgid=3 cgroup=/
		slice 1010 1020
	EOF
}

# Xen accounts 100 ms to web01, of which 60 have samples.
unsampled_script() {
	cat <<-EOF
		setup unfiltered=1 threads=1 separate=${1:-0}
		event TIMER 1000000 ns
		domain 0 Domain-0 pv cpu-ms=25
		image qemu file path=/gone/qemu
		25 qemu:emulate app=qemu comm=qemu thread=vcpu0 tgid=5 ${2-}
		source xen-timer
		domain 2 web01 hvm cpu-ms=100
		image kernel2 kernel
		image user2 guest-user
		45 kernel2:serve ${2-}
		15 user2 ${2-}
		slice 1000 1010
	EOF
}

# The timer, waits, and exits that take time.
labelled_script() {
	cat <<-EOF
		setup threads=1
		event TIMER 1000000 ns
		domain 0 testhost native
		image kernel kernel
		8 kernel:work thread=a
		event WAIT 1 ns measure=waiting
		90 kernel:lock thread=a weight=1000000 label=state=runnable label=behind=db
		10 kernel:disk thread=b weight=3000000 label=state=blocked
		event EXITS 1 ns measure=occurrences
		3 kernel:work weight=3000 label=reason=cpuid
		1 kernel:work weight=50000 label=reason=io
		slice 1000 1010
	EOF
}

# old_samples APPLICATION IMAGE SAMPLES [TGID.TID.CPU]: adds a file to the old tree "old".
old_samples() {
	[[ -x old-samples ]] || build_workload old-samples.c old-samples
	./old-samples "$SESSION/samples/old/$1/{dep}/$2/CPU_CLK_UNHALTED.100000.0.${4:-all.all.all}" \
		"16=$3"
}

copy_format_1() {
	mkdir -p "$SESSION/samples"
	cp -r "$BATS_TEST_DIRNAME/data/format-1/samples/current" "$SESSION/samples/$FORMAT_1"
}

# total ARGUMENT...: the sum of the first column of a text report.
total() { report -n "$@" 2>/dev/null | awk '{ sum += $1 } END { print sum + 0 }'; }

# csv_total KEYS ARGUMENT...: the sum of the samples as Python reads them, which checks the shape.
csv_total() {
	report --format=csv --by="$1" "${@:2}" >table.csv 2>/dev/null || return
	python3 - "$1" <<-'EOF'
		import csv, sys
		header, *rows = csv.reader(open("table.csv", newline="", encoding="utf-8"), strict=True)
		keys = sys.argv[1].split(",")
		assert header in (["samples", "percent"] + keys, ["samples", "percent", "seconds"] + keys)
		assert all(len(row) == len(header) and all(row) for row in rows)
		assert len({tuple(row[-len(keys):]) for row in rows}) == len(rows)
		assert abs(sum(float(row[1]) for row in rows) - 100) <= 0.00005 * len(rows)
		samples = [int(row[0]) for row in rows]
		assert samples == sorted(samples, reverse=True)
		print(sum(samples))
	EOF
}

# totals_agree 'KEYS...' ARGUMENT...: each list of keys adds up to what --symbols does.
totals_agree() {
	local keys expected

	expected=$(total -l --merge=cpu,tgid "${@:2}")
	((expected > 0))
	for keys in $1; do
		echo "--by=$keys ${*:2}"
		[[ $(total --by="$keys" "${@:2}") == "$expected" ]]
		[[ $(csv_total "$keys" "${@:2}") == "$expected" ]]
	done
}

@test "a row for each combination, the largest first" {
	server_script | make_profile
	expect_report --by=process,thread <<-EOF
		CPU: CPU with timer interrupt, speed 2000 MHz (estimated)
		Profiling through timer interrupt
		samples  percent  seconds  process      thread
		140      70.0000  0.140    nginx        worker-1
		30       15.0000  0.030    tool         backup
		20       10.0000  0.020    nginx        worker-2
		10        5.0000  0.010    kworker/0:1  kworker/0:1
	EOF
	[[ ! -s errors ]]
	expect_report --by=cgroup --by=mode --format=csv <<-EOF
		samples,percent,seconds,cgroup,mode
		160,80.0000,0.160000,/web,user
		15,7.5000,0.015000,/batch,kernel
		15,7.5000,0.015000,/batch,user
		10,5.0000,0.010000,/,kernel
	EOF
	expect_rows --by=pid,process,image -f -t 15 -r <<-EOF
		30 15.0000 0.030 10 /gone/bin/nginx /gone/lib/libc.so
		40 20.0000 0.040 11 /gone/bin/nginx /gone/bin/nginx
		90 45.0000 0.090 10 /gone/bin/nginx /gone/bin/nginx
	EOF
	expect_report --by=domain --format=csv -n -o file </dev/null
	[[ $(<file) == 200,100.0000,0.200000,testhost ]]
}

@test "every key adds up to the total of --symbols, under any specification" {
	require_command python3
	server_script | make_profile
	keys='domain process pid thread cgroup mode image function process,pid,thread,image,function'
	for word in session:current libc.so time:@1010.. tgid:10 thread:backup function:parse; do
		totals_agree "$keys" "$word"
	done
}

@test "CPUs and tids are keys where the recording separated them" {
	server_script 12 | sed '/worker-2/s/$/ tid=12 cpu=1/; /tgid=[0-9]* cgroup=[^ ]*$/s/$/ cpu=0/' |
		make_profile
	expect_rows --by=tid,cpu -t 10 <<-EOF
		100 50.0000 0.100 10 0
		40 20.0000 0.040 11 0
		30 15.0000 0.030 20 0
		20 10.0000 0.020 12 1
	EOF
	expect_rows --by=process -t 50 <<<'160 80.0000 0.160 nginx'
}

@test "pids, thread names and labels change no other output" {
	server_script | sed 's/thread=[^ ]*/& label=reason=&/' | make_profile full
	server_script | sed -E 's/ (thread|tgid|threads)=[^ ]*//g' | make_profile plain
	for format in --no-header --symbols --callgraph --domains --xml --format={folded,json,pprof}; do
		for name in full plain; do
			ln -sfn "$name" "$SESSION/samples/either"
			report "$format" session:either >"$name.out"
		done
		cmp full.out plain.out
	done
}

@test "symbols are read only for function" {
	linux_script | sed 's/^30 tool:work/30 tool/' | make_profile
	expect_rows --by=process,image -t 40 <<<'96 48.0000 app app'
	[[ ! -s errors ]]
	expect_rows --by=function -t 15 <<-EOF
		80 40.0000 hot
		54 27.0000 copy
		30 15.0000 (no symbols)
	EOF
	grep -q /gone/bin/tool errors
}

@test "functions are demangled, and the lists of symbols select for any key" {
	{ linux_images && printf '%s\n' '3 app:_Z1fic app=app' '1 tool:g app=tool' 'slice 1 2'; } |
		make_profile
	expect_rows --by=function -t 50 <<<'3 75.0000 f(int, char)'
	expect_rows --by=function -t 50 -D none <<<'3 75.0000 _Z1fic'
	expect_rows --by=process -e g <<<'3 100.000 app'
	expect_rows --by=process -i g <<<'1 100.000 tool'
	expect_rows --by=process -i f </dev/null
	grep -qF -- '--include-symbols names no symbol' errors
	for name in 'f(int, char)' 'f(int\, char)' 'f(*' _Z1fic; do
		expect_rows --by=process "function:$name" <<<'3 100.000 app'
	done
}

@test "guests go by their names, and what is not known of them says so" {
	unsampled_script | make_profile
	expect_rows --by=domain,process,pid,mode,image,function <<-EOF
		45 36.0000 0.045 web01 (unknown) (unknown) kernel web01-kernel serve
		40 32.0000 0.040 web01 [unsampled] [unsampled] [unsampled] web01-[unsampled] [unsampled]
		25 20.0000 0.025 Domain-0 qemu 5 user qemu emulate
		15 12.0000 0.015 web01 (unknown) (unknown) user web01-apps (no symbols)
	EOF
	expect_rows --by=image 'pvmlinux*' <<<'45 100.000 0.045 web01-kernel'
	expect_rows --by=image web01-kernel <<<'45 100.000 0.045 web01-kernel'
	expect_rows --by=image --domain-labels=classic mode:kernel <<<'45 100.000 0.045 pvmlinux2-syms'
	expect_rows --by=domain 'process:*' <<<'25 100.000 0.025 Domain-0'
	expect_rows --by=domain 'process:(unknown)' <<<'100 100.000 0.100 web01'
	expect_rows --by=domain 'function:[unsampled]' <<<'40 100.000 0.040 web01'
}

@test "unsampled time is a row also where CPUs were separated" {
	unsampled_script 8 cpu=1 | make_profile
	expect_rows --by=cpu <<-EOF
		85 68.0000 0.085 1
		40 32.0000 0.040 [unsampled]
	EOF
}

@test "a pid that two programs had is split by process, and one of two boots always" {
	{
		server_script
		echo '5 tool:work app=tool tgid=11'
		echo 'domain 0 testhost native boot=2'
		echo '1 tool:work app=tool tgid=10'
		echo 'slice 1020 1030'
	} | make_profile
	expect_rows --by=pid pid:10,11 <<-EOF
		120 72.2892 0.120 10 (testhost boot 1)
		45 27.1084 0.045 11
		1 0.6024 0.001 10 (testhost boot 2)
	EOF
	expect_rows --by=pid,process pid:11 <<-EOF
		40 88.8889 0.040 11 nginx
		5 11.1111 0.005 11 tool
	EOF
}

@test "each event has a table of its own, and CSV has the first" {
	{
		linux_images
		printf '%s\n' '6 app app=app' '2 tool app=tool' 'event MISSES 500 events' '9 tool app=tool'
		printf '%s\n' 'event MISSES 700 events' '1 app app=app' 'slice 1 2'
	} | make_profile
	report --by=process | tail -n +5 | diff -u - <(
		cat <<-EOF

			event:CYCLES
			samples  percent  process
			6        75.0000  app
			2        25.0000  tool

			event:MISSES count:500
			samples  percent  process
			9        100.000  tool

			event:MISSES count:700
			samples  percent  process
			1        100.000  app
		EOF
	)
	expect_rows --by=process --format=csv <<<$'6,75.0000,app\n2,25.0000,tool'
	grep -qF 'is event:CYCLES; for the rest, add event:MISSES count:500, or event:MISSES count:700' errors
	expect_rows --by=process --format=csv event:MISSES count:700 <<<1,100.0000,app
	[[ ! -s errors ]]
}

@test "waits rank by time, occurrences by number, and neither shows unless asked for" {
	labelled_script | make_profile
	expect_rows <<<'8 100.000 vmlinux'
	grep -qF 'the profile also has WAIT; add event:WAIT to see it' errors
	expect_rows --by=thread <<<'8 100.000 0.008 a'
	expect_rows --by=thread event:WAIT <<-EOF
		10 75.0000 0.003000 b
		90 25.0000 0.001000 a
	EOF
	expect_rows --by=state,behind <<-EOF
		10 75.0000 0.003000 blocked (unknown)
		90 25.0000 0.001000 runnable db
	EOF
	expect_rows --by=reason --format=csv <<<$'3,75.0000,0.000003,cpuid\n1,25.0000,0.000050,io'
	expect_rows --by=function state:runnable behind:db <<<'90 100.000 0.001000 lock'
	expect_rows -l 'reason:i*' <<<'1 100.000 work'
}

@test "a diff has both amounts and the change, the largest change first" {
	server_script | make_profile
	sides=('{' time:..@1010 '}' '{' time:@1010.. '}')
	expect_report --by=process,thread "${sides[@]}" <<-EOF
		CPU: CPU with timer interrupt, speed 2000 MHz (estimated)
		Profiling through timer interrupt
		samples  percent  seconds  old-samples  old-percent  old-seconds  change  process      thread
		40       50.0000  0.040    100          83.3333      0.100        -0.060  nginx        worker-1
		30       37.5000  0.030    0             0.0000      0.000        +0.030  tool         backup
		0         0.0000  0.000    20           16.6667      0.020        -0.020  nginx        worker-2
		10       12.5000  0.010    0             0.0000      0.000        +0.010  kworker/0:1  kworker/0:1
	EOF
	[[ ! -s errors ]]
	expect_report --by=cgroup --format=csv -t 25 "${sides[@]}" <<-EOF
		samples,percent,seconds,old-samples,old-percent,old-seconds,change,cgroup
		40,50.0000,0.040000,120,100.0000,0.120000,-0.080000,/web
		30,37.5000,0.030000,0,0.0000,0.000000,0.030000,/batch
	EOF
	expect_rows --by=process -i work "${sides[@]}" </dev/null
	expect_rows --by=process -i flush "${sides[@]}" <<<'10 100.000 0.010 0 0.0000 0.000 +0.010 kworker/0:1'
	run -1 grep -F include-symbols errors
	expect_rows --by=mode '{' function:parse '}' '{' function:copy time:..@1010 '}' \
		<<<'30 100.000 0.030 130 100.000 0.130 -0.100 user'
	grep -qF 'the old side was sampled for 20.0 s and the new for 10.0 s' errors

	mv "$SESSION"/samples/{current,timer}
	linux_script | make_profile
	expect_refusal 'no event in common' --by=process '{' session:timer '}' '{}'
	expect_refusal 'the second side of the diff: "thread" is not recorded' --by=thread \
		'{' session:timer '}' '{}'
}

@test "CSV cells come back whole, and none is a formula" {
	require_command python3
	{
		server_script | head -7
		for name in '=1+1' +a -b @c %09=d %0D=e %20=f "'g" 'h,"i"' 'j;=k' l%0Am %1B[0m%FF é; do
			echo "1 kernel thread=$name"
		done
		echo 'slice 1 2'
	} | make_profile
	[[ $(csv_total thread) == 13 ]]
	python3 - <<-'EOF'
		import csv
		names = [row["thread"] for row in csv.DictReader(open("table.csv", encoding="utf-8"))]
		assert names == [r"\x09=d", r"\x0d=e", r"\x1b[0m\xff", "' =f", "''g", "'+a", "'-b", "'=1+1",
		                 "'@c", 'h,"i"', "j;=k", r"l\x0am", "é"], names
	EOF
	grep -qF ',"j;=k"' table.csv
	expect_rows --by=thread 'thread:l*' <<<'1 100.000 0.001 l\x0am'
	expect_rows --by=thread thread:=1+1 <<<'1 100.000 0.001 =1+1'
}

@test "the keys are tags, for any report" {
	server_script | make_profile
	while read -r expected words; do
		echo "$words"
		read -ra words <<<"$words"
		[[ $(total -l "${words[@]}") == "$expected" ]]
	done <<-'EOF'
		160 process:nginx
		160 process:/gone/bin/n*
		40 process:tool,kworker/*
		160 thread:worker*
		20 thread:worker-2 process:nginx
		120 pid:10
		150 tgid:10,20
		25 mode:KERNEL
		130 function:parse
		55 function:copy,sys_*,flush
		90 function:parse pid:10
	EOF
	expect_rows function:copy <<<'30 100.000 libc.so'
	[[ $(report --format=folded function:copy thread:worker-1) == *'nginx;main;copy 30' ]]
	expect_refusal 'opreport --by=process lists what process: can select' process:backup
	grep -qx 'error: no sample files found: profile specification too strict ?' errors
	expect_refusal 'opreport --by=function lists' function:main
	expect_refusal 'unknown mode "kernal"; did you mean "kernel"?' mode:kernal
	expect_refusal '"nginx" is neither a number' pid:nginx
}

@test "function: narrows the timeline too" {
	require_command python3
	server_script | sed -E '/^[0-9]/{/:(flush|copy) /!d}' | make_profile only
	server_script | make_profile
	report --format=json function:flush,copy >narrow.json
	report --format=json session:only >only.json
	python3 - <<-'EOF'
		import json
		narrow, only = (json.load(open(name + ".json"))["profile"] for name in ("narrow", "only"))
		assert narrow["timeline"] and narrow["timeline"] == only["timeline"]
	EOF
}

@test "the other tools take the tags" {
	gcc -g -O0 -pie -fPIE -o app -x c - <<<'void hot(void) {} void cold(void) {} int main(void) {}'
	cp app other
	offset() { echo "0x$(nm app | awk -v name="$1" '$3 == name { print $1 }')"; }
	make_profile <<-EOF
		setup threads=1
		event TIMER 1000000 ns
		domain 0 testhost native
		image app file path=$PWD/app
		image other file path=$PWD/other
		7 app@$(offset hot) app=app thread=one
		2 app@$(offset cold) app=app thread=two
		1 other@$(offset main) app=other thread=three
		slice 1 2
	EOF
	opannotate --session-dir="$SESSION" -a thread:two >listing
	[[ $(grep -o '<[a-z]*>: /\*.*total: *[0-9]*' listing | tr -s ' ') == '<cold>: /* cold total: 2' ]]
	oparchive --session-dir="$SESSION" -l function:hot >files
	grep -qx "$PWD/app" files
	run -1 grep -x "$PWD/other" files
	opgprof --session-dir="$SESSION" -o by-tag process:app
	opgprof --session-dir="$SESSION" -o by-image image:app
	cmp by-tag by-image
}

@test "a key that was not recorded says how to record it" {
	server_script | make_profile
	expect_refusal '"cpu" is not recorded in this profile; record with operf --separate-cpu' --by=cpu
	expect_refusal 'opcontrol --separate=thread' --by=process,tid
	for word in --by=reason --by=behind pcpu:0; do
		expect_refusal 'record in dom0 with --xen-trace' "$word"
	done
	expect_refusal 'record with --wait' state:blocked
}

@test "what does not go with --by is refused by name" {
	server_script | make_profile
	for option in symbols details callgraph domains explain debug-info show-address accumulated \
		sort=image global-percent; do
		expect_refusal "--${option%=*} does not go with --by" --by=function "--$option"
	done
	for format in folded json pprof html; do
		expect_refusal "--by does not go with --format=$format" --by=pid --format=$format
	done
	expect_refusal '--by does not go with --xml' --by=pid -X
	expect_refusal '--merge adds up what --by=pid keeps apart' --by=pid --merge=all
	expect_refusal '--inline is about symbols; add function' --by=pid --inline
	expect_refusal '--format=csv needs --by' --format=csv -l
	expect_refusal '--by: unknown key "proces"; did you mean "process"?' --by=proces
	expect_refusal 'choose from domain, process, pid,' --by=colour
	expect_refusal '--by: no key is given' --by=,
	expect_refusal 'the key pid is given twice' --by=pid,pid
}

@test "a profile of format 1 has every key but those of threads" {
	require_command python3
	copy_format_1
	totals_agree 'domain process mode image domain,process,image,function' "session:$FORMAT_1"
	expect_rows --by=domain "session:$FORMAT_1" <<-EOF
		3139 37.0471 pvh
		3054 36.0439 pv
		1226 14.4695 Domain-0
		1054 12.4395 hvm
	EOF
	for word in --by=thread --by=pid thread:a pid:1; do
		expect_refusal 'record again with this release' "$word" "session:$FORMAT_1"
	done
}

@test "in a mixed profile the earlier part has unknown threads and pids" {
	copy_format_1
	make_profile <<-EOF
		setup threads=1
		event CPU_CLK_UNHALTED 2600000 cycles
		domain 0 Domain-0 pv
		image kernel kernel
		1527 kernel comm=worker thread=worker tgid=9
		slice 1 2
	EOF
	expect_rows --by=thread,pid session:all <<-EOF
		8473 84.7300 (unknown) (unknown)
		1527 15.2700 worker 9
	EOF
	for word in pid:9 tgid:9 thread:worker; do
		expect_rows --by=process session:all "$word" <<<'1527 100.000 worker'
		grep -F '8473 samples are left out, as they were recorded without' errors
	done
	expect_rows --by=pid session:all 'thread:(unknown)' <<<'8473 100.000 (unknown)'
	run -1 grep 'left out' errors
}

@test "an old tree knows processes only if it separated libraries" {
	require_command python3
	old_samples '{root}/gone/app' '{root}/gone/app' 50
	old_samples '{root}/gone/app' '{anon:anon}/7.0x1000.0x1fff' 10
	old_samples '{root}/gone/lib.so' '{root}/gone/lib.so' 25
	old_samples '{kern}/domain1-apps' '{kern}/domain1-apps' 15
	totals_agree 'image mode image,function' session:old
	expect_rows --by=mode session:old <<<$'85 85.0000 user\n15 15.0000 (unknown)'
	expect_refusal 'only with --separate=lib' --by=process session:old
	expect_refusal 'only with --separate=lib' process:lib.so session:old
	expect_refusal 'guests only as images' --by=domain session:old
	expect_refusal '"cgroup" is not recorded' --by=cgroup session:old

	make_profile <<-EOF
		event CPU_CLK_UNHALTED 100000 cycles
		domain 0 testhost native
		image app file path=/gone/app
		300 app app=app
		slice 1 2
	EOF
	expect_rows --by=domain,process session:all <<-EOF
		300 75.0000 testhost app
		100 25.0000 (unknown) (unknown)
	EOF

	rm -r "$SESSION/samples/old"
	old_samples '{root}/gone/app' '{root}/gone/lib.so' 6 7.8.all
	old_samples '{kern}/vmlinux' '{kern}/vmlinux' 2 7.7.all
	expect_rows --by=process,pid,tid session:old <<<$'6 75.0000 app 7 8\n2 25.0000 (unknown) 7 7'
}

@test "a default daemon's profile knows processes, pids, threads and cgroups" {
	require_root
	require_system_wide
	require_command python3
	build_workload named-threads.c named-threads -pthread
	opcontrol --start
	spawn ./named-threads
	pid=$!
	wait "$pid"
	opcontrol --shutdown

	totals_agree 'process,thread pid domain,mode image,function'
	report -n --by=process,pid,thread --format=csv process:named-threads >rows
	cat rows
	[[ $(head -2 rows | cut -d, -f4-) == \
		"named-threads,$pid,parser"$'\n'"named-threads,$pid,\"log writer\"" ]]
	[[ $(total -l "tgid:$pid" process:named-threads) == "$(total -l process:named-threads)" ]]
	[[ $(report -n --by=thread function:parse "pid:$pid") == *' parser' ]]

	cgroup=$(sed -n 's/^0:://p' /proc/self/cgroup)
	[[ -n $cgroup ]] || skip "this machine has no cgroup v2"
	totals_agree cgroup
	[[ $(report -n --by=cgroup "pid:$pid" | head -1) == *"$cgroup" ]]
}
