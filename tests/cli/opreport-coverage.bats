#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# What reports say of CPU time that has no sample, and of the looks that samples stand on.

load common
load report

# coverage_script [SETUP [EVENT]]: dom0 ran for 500 ms and has samples of 100. Of web01's 300 ms
# all have samples, and of db's 200 ms none.
coverage_script() {
	cat <<-EOF
		setup ${1:-unfiltered=1}
		event ${2:-TIMER 1000000 ns}
		domain 0 Domain-0 pv cpu-ms=500
		image kernel kernel
		100 kernel:netback
		source xen-timer
		domain 3 db pv cpu-ms=200
		domain 2 web01 hvm cpu-ms=300
		image kernel2 kernel
		300 kernel2:serve looks=300
		slice 1000 1010
	EOF
}

# two_functions_script LOOKS: 550 and 450 samples, each from that many looks.
two_functions_script() {
	cat <<-EOF
		event TIMER 1000000 ns
		source xen-timer
		domain 2 web01 hvm
		image kernel kernel
		550 kernel:serve looks=$1
		450 kernel:copy looks=$1
		slice 1 2
	EOF
}

@test "CPU time without a sample is a row of its domain" {
	coverage_script | make_profile
	expect_rows -l <<-EOF
		400 40.0000 [unsampled] [unsampled]
		300 30.0000 pvmlinux2-syms serve
		200 20.0000 domain3-[unsampled] [unsampled]
		100 10.0000 vmlinux netback
	EOF
	grep -F 'warning: 60.0 % of the CPU time that Xen accounts has no sample' errors
	run ! grep 'no symbol' errors
	expect_rows --domain-labels=name domain:db <<<'200 100.000 db-[unsampled]'
	expect_rows vmlinux <<<'100 100.000 vmlinux'
}

@test "--domains gives each domain its share of the CPU time, and splits only what was seen" {
	coverage_script | make_profile
	expect_report --domains <<-EOF
		CPU: CPU with timer interrupt, speed 2000 MHz (estimated)
		Profiling through timer interrupt
		id    name                 samples  %        cpu-seconds  xen%     kernel%  user%    device-model  back-ends  paused-seconds  unsampled%  looks
		0     Domain-0             500      50.0000  0.500        -        100.000        0  0             0          0.000           80.0000     100
		2     web01                300      30.0000  0.300        -        100.000        0  0             0          0.000                 0     300
		3     db                   200      20.0000  0.200        -        -        -        0             0          0.000           100.000     0
	EOF
}

@test "samples that come a slice late are not unsampled time" {
	make_profile <<-EOF
		setup unfiltered=1
		event TIMER 1000000 ns
		source xen-timer
		domain 2 web01 hvm cpu-ms=100
		image kernel kernel
		60 kernel
		slice 1 2
		domain 2 web01 hvm cpu-ms=100
		140 kernel
		slice 2 3
	EOF
	expect_rows <<<'200 100.000 pvmlinux2-syms'
}

@test "nothing is unsampled where samples need not add up to the CPU time" {
	coverage_script unfiltered=0 | make_profile filtered
	coverage_script unfiltered=1 'CYCLES 100000 cycles' | make_profile cycles
	coverage_script unfiltered=1 'TIMER 1000000 ns user=0' | make_profile kernel
	for session in filtered cycles kernel; do
		expect_rows "session:$session" <<-EOF
			300 75.0000 pvmlinux2-syms
			100 25.0000 vmlinux
		EOF
	done
}

@test "unsampled% does not depend on what is selected, and is not claimed for part of the time" {
	coverage_script | make_profile
	[[ $(report --domains vmlinux | awk '$2 == "Domain-0" { print $3, $12 }') == '100 80.0000' ]]
	{ coverage_script && coverage_script unfiltered=0; } | make_profile mixed
	[[ $(report --domains session:mixed | awk '$2 == "Domain-0" { print $12 }') == - ]]
}

@test "a report by CPU gains no column for unsampled time, and says how to see it" {
	coverage_script 'unfiltered=1 separate=8' | sed -E '/^[0-9]+ kernel/s/$/ cpu=0/' | make_profile
	expect_rows <<-EOF
		300 75.0000 pvmlinux2-syms
		100 25.0000 vmlinux
	EOF
	grep 'warning: 60.0 % of the CPU time .* --merge=cpu,tgid shows it' errors
	report --merge=cpu,tgid | grep -E '^ +400 +40.0000 \[unsampled\]'
}

@test "a diff with a profile that cannot know its unsampled time shows both as sampled" {
	coverage_script unfiltered=0 | make_profile old
	coverage_script | make_profile
	expect_rows '{' session:old '}' '{' session:current '}' <<-EOF
		300 75.0000 0 pvmlinux2-syms
		100 25.0000 0 vmlinux
	EOF
	grep 'only one side of the diff knows its unsampled time' errors
}

@test "a stub domain's unsampled time goes to its own guest, though another gets that id later" {
	make_profile earlier <<-EOF
		setup unfiltered=1
		event TIMER 1000000 ns
		domain 4 web hvm cpu-ms=100
		domain 5 web-dm pv cpu-ms=500 serves=4
		slice 1 2
	EOF
	make_profile later <<-EOF
		setup unfiltered=1
		event TIMER 1000000 ns
		domain 4 db hvm cpu-ms=100 boot=2
		slice 3 4
	EOF
	[[ $(report --domains -n session:earlier,later | awk '{ print $2, $9 }' | xargs) == 'web-dm 0 db 0 web 500' ]]
}

# shared_cpu_script MS: dom0 ran for so long beside a guest, and has samples for 1,000 ms.
shared_cpu_script() {
	cat <<-EOF
		setup unfiltered=1
		event TIMER 1000000 ns
		domain 0 Domain-0 pv cpu-ms=$1
		image kernel kernel
		800 kernel:netback
		200 kernel:copy
		source xen-timer
		domain 2 web01 hvm cpu-ms=750
		image kernel2 kernel
		750 kernel2:serve
		slice 1 2
	EOF
}

@test "dom0's samples beyond its CPU time are left out evenly, unless chance explains them" {
	shared_cpu_script 250 | make_profile surplus
	expect_rows -l session:surplus <<-EOF
		750 75.0000 pvmlinux2-syms serve
		200 20.0000 vmlinux netback
		50 5.0000 vmlinux copy
	EOF
	grep "^750 of dom0's samples are left out" errors
	report --format=html session:surplus | page_document | jq -e '.tick_counts | sort == [50, 200, 750]'

	# Three deviations of 1,000 samples are 95. With no CPU time at all, Xen was not asked.
	for ms in 910 0; do
		shared_cpu_script $ms | make_profile "ms$ms"
		expect_rows "session:ms$ms" vmlinux <<<'1000 100.000 vmlinux'
	done
}

@test "a busy domain that a counter never sampled is named" {
	coverage_script unfiltered=1 'CYCLES 100000 cycles' | sed s/cpu-ms=200/cpu-ms=6400/ | make_profile
	[[ $(report --domains 2>errors | awk '$2 == "db" { print $3, $6, $7, $8 }') == '0 - - -' ]]
	[[ $(grep 'has no sample' errors) == 'warning: domain 3 (db) ran for 6.4 s and has no sample; '* ]]
}

@test "the page spreads unsampled time evenly, also where slices meet within a second" {
	printf '%s\n' 'setup unfiltered=1' 'event TIMER 1000000 ns' 'source xen-timer' \
		'domain 2 web01 hvm cpu-ms=210' 'image kernel kernel' '10 kernel:run second=11' 'slice 10.5 12.5' \
		'domain 2 web01 hvm cpu-ms=200' 'slice 12.5 14.5' | make_profile
	report --format=html | page_document | jq -ec '.tick_counts' >output
	diff -u - output <<<'[10,50,100,100,100,50]'
}

@test "every layout and export counts the unsampled time" {
	coverage_script | make_profile
	for layout in '' -l -c -d --xml --format=pprof; do
		report ${layout:+"$layout"} -o output 2>/dev/null
		zgrep -qaF '[unsampled]' output
	done
	report --format=html | page_document | jq -e 'any(.images[]; .name | endswith("[unsampled]"))'
	[[ $(report --format=folded | awk '{ sum += $NF } END { print sum }') == 1000 ]]
	report --format=json | jq -e '[.profile.samples[] | select(.unsampled) | .count] | add == 600'
	report --format=json | jq -e '[.profile.domains[].looks] == [null, null, 300]'
}

@test "the stored samples are still all that was taken" {
	coverage_script | make_profile
	report --verbose=stats 2>&1 >/dev/null | grep '^stats: domain=all source=all taken=400 stored=400 '
}

# The variance of a count is the sum of its groups' squared sizes: 550^2 / 25 + 450^2 / 25 = 20,200.
# The margin is 1.96 * sqrt(20200) = 279 samples, and with 450 looks for each it is 66.
@test "few looks bring a warning that the order may be chance, with the margin" {
	two_functions_script 25 | make_profile few
	two_functions_script 450 | make_profile
	report -l session:few 2>errors
	diff -u - errors <<-EOF
		timer: web01 1000 samples from 50 looks
		warning: the order of pvmlinux2-syms serve (55.0 %) and pvmlinux2-syms copy (45.0 %) may be chance: the margin of their difference is 27.9 points, at 95 % confidence; record for longer to narrow it
	EOF
	report -l 2>errors
	diff -u - errors <<<'timer: web01 1000 samples from 900 looks'
}

@test "a row that may be one long look brings the warning, in an export too" {
	make_profile <<-EOF
		event TIMER 1000000 ns
		source xen-timer
		domain 2 web01 hvm
		image kernel kernel
		9700 kernel:serve looks=9700
		400 kernel:burst looks=1
		200 kernel:copy looks=200
		slice 1 2
	EOF
	report --format=json 2>errors | jq -r '.profile.notes[].text' >notes
	grep 'the order of pvmlinux2-syms burst (3.9 %) and pvmlinux2-syms copy (1.9 %) may be chance' notes
	grep -Ff notes errors
}

@test "a profile that did not count all of its looks claims none" {
	two_functions_script 25 | make_profile counted
	two_functions_script 0 | make_profile
	report -l 2>errors
	report -l session:current,counted 2>>errors
	[[ ! -s errors ]]
}
