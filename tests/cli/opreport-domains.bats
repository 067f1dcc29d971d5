#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Reports on Xen's domains, and what every report says on stderr.

load common
load report

# 100 stale samples in a guest's kernel, 50 in its user space, and 50 sound ones in Xen.
stale_script() {
	cat <<-EOF
		event ${1:-CYCLES 100000 cycles}
		source xenoprof
		domain 2 web01 hvm
		image bucket kernel end=1
		image kernel kernel
		image modules guest-modules
		image user guest-user
		image xen xen
		70 bucket flags=2
		50 user flags=2
		50 xen:vmexit
		slice 1000 1010
		30 bucket flags=2
		slice 1010 1020
	EOF
}

guide_script() {
	cat <<-EOF
		event TIMER 1000000 ns guide=1
		source xen-timer
		4 kernel:entry;kernel:serve
		2 kernel:entry;kernel:copy
		1 modules
		900 user
		domain 3 other hvm
		image other kernel
		500 other:elsewhere
		slice 1020 1030
	EOF
}

@test "guests have OProfile's labels, and equal timers are one column" {
	xen_script | make_profile
	expect_report <<-EOF
		CPU: CPU with timer interrupt, speed 2000 MHz (estimated)
		Profiling through timer interrupt
		    TIMER:1000000|
		  samples|      %|
		------------------
		       66 33.0000 pvmlinux2-syms
		       39 19.5000 papps2-syms
		       31 15.5000 vmlinux
		       30 15.0000 pvmlinux3-syms
		       15  7.5000 qemu
		       12  6.0000 pxen2-syms
		        4  2.0000 xen-syms
		        3  1.5000 pmodules2-syms
	EOF
	diff -u - errors <<<'blind spots: perf misses Xen; the timer misses traps'
}

@test "--domain-labels, whose default is OPROFILE_DOMAIN_LABELS" {
	xen_script | make_profile
	export OPROFILE_DOMAIN_LABELS=name
	expect_rows -l domain:web01 <<-EOF
		66 55.0000 web01-kernel serve
		39 32.5000 web01-apps (no symbols)
		12 10.0000 web01-xen vmexit
		3 2.5000 web01-modules (no symbols)
	EOF
	grep -Fx 'warning: 35.0 % of the samples have no symbol; opreport --explain says why' errors
	expect_rows --domain-labels=id domain:3 <<<'30 100.000 domain3-kernel'
	expect_rows --domain-labels=classic pvmlinux3-syms <<<'30 100.000 pvmlinux3-syms'
	OPROFILE_DOMAIN_LABELS=nmae expect_refusal 'OPROFILE_DOMAIN_LABELS: unknown'
	expect_refusal 'did you mean domain:web01?' domain:web10
}

@test "--domains has Xen's accounts, the split by mode and dom0's work for each guest" {
	xen_script | make_profile
	expect_report --domains <<-EOF
		CPU: CPU with timer interrupt, speed 2000 MHz (estimated)
		Profiling through timer interrupt
		id    name                 samples  %        cpu-seconds  xen%     kernel%  user%    device-model  back-ends  paused-seconds
		2     web01                120      60.0000  3.000        10.0000  57.5000  32.5000  15            25         0.012
		0     Domain-0             50       25.0000  1.500         8.0000  62.0000  30.0000  0             0          0.000
		3     db                   30       15.0000  0.500        -        100.000        0  0             6          0.003
		5     idle                 0              0  0.002        -              0        0  0             0          0.000
	EOF
	expect_rows --domains domain:db <<<'3 db 30 100.000 0.500 - 100.000 0 0 6 0.003'
}

@test "xen% is 0 only under a source that sees Xen" {
	local script=('event CYCLES 100000 cycles' 'domain 2 web01 pv' 'image kernel kernel' '4 kernel' 'slice 1 2')

	printf '%s\n' 'source xenoprof' "${script[@]}" | make_profile seen
	printf '%s\n' 'source xen-timer' "${script[@]}" | make_profile
	expect_rows --domains session:seen <<<'2 web01 4 100.000 0.000 0 100.000 0 0 0 0.000'
	expect_rows --domains <<<'2 web01 4 100.000 0.000 - 100.000 0 0 0 0.000'
}

@test "a stub domain is its guest's device model, and tapdisk is a back end" {
	make_profile <<-EOF
		event TIMER 1000000 ns
		domain 2 web01 hvm
		domain 0 Domain-0 pv
		image tapdisk file path=/gone/tapdisk
		3 tapdisk app=tapdisk comm=tapdisk serves=2
		source xen-timer
		domain 3 web01-dm pv serves=2
		image stub kernel
		7 stub serves=2
		slice 1 2
	EOF
	expect_rows --domains <<-EOF
		3 web01-dm 7 70.0000 0.000 - 100.000 0 0 0 0.000
		0 Domain-0 3 30.0000 0.000 - 0 100.000 0 0 0.000
		2 web01 0 0 0.000 - 0 0 7 3 0.000
	EOF
}

@test "a diff of domains follows a guest's name to its new id" {
	make_profile old <<-EOF
		event TIMER 1000000 ns
		domain 1 web01 hvm
		image web kernel
		30 web
		domain 4 mail pv
		image mail guest-user
		70 mail
		slice 1 2
	EOF
	xen_script | make_profile
	expect_rows --domains '{' session:old '}' '{' domain:2,3 '}' <<-EOF
		2 web01 120 80.0000 +166.6667 3.000 10.0000 57.5000 32.5000 15 25 0.012
		4 mail 70 --- --- - - 0 100.000 0 0 -
		3 db 30 20.0000 +++ 0.500 - 100.000 0 0 6 0.003
	EOF
}

@test "the boots of a guest are one row" {
	make_profile <<-EOF
		event TIMER 1000000 ns
		domain 2 web01 pv boot=1 cpu-ms=100
		image first kernel start=0x1000
		1 first:serve
		domain 2 web01 pv boot=2 cpu-ms=200
		image second kernel start=0x2000
		2 second:serve
		slice 1 2
	EOF
	expect_rows -l <<<'3 100.000 serve'
	expect_rows --domains <<<'2 web01 3 100.000 0.300 - 100.000 0 0 0 0.000'
}

@test "--domains has no columns for CPUs or threads, and no seconds without Xen" {
	{ linux_images 15 && printf '%s\n' '3 app tgid=1 cpu=0' '1 kernel tgid=2 cpu=1' 'slice 1 2'; } |
		make_profile
	expect_rows --domains <<<'0 testhost 4 100.000 - - 25.0000 75.0000 0 0 -'
}

@test "a guest's name cannot add a column, a line or a path" {
	make_profile <<-EOF
		event TIMER 1000000 ns
		domain 2 /a%20b%0A0%1B pv
		image kernel kernel
		1 kernel
		slice 1 2
	EOF
	expect_rows --domain-labels=name <<<'1 100.000 _a_b\x0a0\x1b-kernel'
	expect_rows --domains <<<'2 _a_b\x0a0\x1b 1 100.000 0.000 - 100.000 0 0 0 0.000'
}

@test "stale cycles are shared out as the guide's samples fell, and called estimates" {
	{ stale_script && guide_script; } | make_profile
	# The quotas are 57.14, 28.57 and 14.29.
	expect_rows -l <<-EOF
		57 28.5000 pvmlinux2-syms serve
		50 25.0000 papps2-syms (no symbols)
		50 25.0000 pxen2-syms vmexit
		29 14.5000 pvmlinux2-syms copy
		14 7.0000 pmodules2-syms (no symbols)
	EOF
	grep -F 'the functions of 100 samples in domain 2 (web01) are estimates' errors
	expect_rows -c -i entry event:CYCLES pvmlinux2-syms <<-EOF
		-------------------------------------------------------------------------------
		0 0 entry
		57 66.2791 serve
		29 33.7209 copy
		0 0 entry [self]
		-------------------------------------------------------------------------------
	EOF
}

@test "images are selected after stale samples have been shared out" {
	{ stale_script && guide_script; } | make_profile
	expect_rows pmodules2-syms <<<'14 100.000 pmodules2-syms'
	expect_rows pxen2-syms <<<'50 100.000 pxen2-syms'
	[ ! -s errors ]
}

@test "stale samples with no guide, or of another event, stay unnamed and say why" {
	stale_script | make_profile unguided
	{ stale_script 'MISSES 500 events' && guide_script; } | make_profile
	expect_rows -l pvmlinux2-syms session:unguided <<<'100 100.000 (no symbols)'
	grep -E '^warning: 100 samples in domain 2 .* stale, and there are no timer samples' errors
	expect_rows -l pvmlinux2-syms <<<'100 100.000 (no symbols)'
	grep -E '^warning: 100 samples in domain 2 .* stale, and the timer can place only cycles' errors
}

@test "gaps, warnings, losses and throttling are told on stderr, with advice" {
	make_profile <<-EOF
		$(linux_images)
		90 app:hot app=app
		note gap 500000000 counters%20restarted
		tally overflow 10
		slice 1 2
		note gap 750000000 counters%20restarted
		note warning 0 mind%20this
		tally throttled 2
		slice 2 3
	EOF
	touch "$SESSION/samples/operf.log"
	expect_rows <<<'90 100.000 app'
	sed -E 's/; .+/; ADVICE/' errors >shape
	diff -u - shape <<-EOF
		warning: sampling was interrupted for 1.250 s: counters restarted
		warning: mind this
		WARNING: Lost samples detected! See $SESSION/samples/operf.log for details.
		warning: 10 of 100 samples were lost (buffer overflow); ADVICE
		warning: the kernel throttled sampling 2 times, so busy code is under-counted; ADVICE
	EOF
}

@test "--verbose=stats accounts for every sample, by domain and source" {
	{ stale_script && printf '%s\n' 'tally overflow 3' 'tally counter 4' 'slice 1020 1021' \
		'source xen-timer' 'tally idle 5' 'tally unreadable 1' 'slice 1021 1022'; } | make_profile
	report --verbose=stats 2>&1 >/dev/null | grep ^stats: >accounts
	diff -u - accounts <<-EOF
		stats: domain=2 source=xenoprof taken=207 stored=200 lost=3 discarded=4 lost-overflow=3 lost-malformed=0 lost-unreadable=0 lost-write=0 discarded-idle=0 discarded-filter=0 discarded-counter=4 discarded-foreign=0 throttled=0 missed-records=0
		stats: domain=2 source=xen-timer taken=6 stored=0 lost=1 discarded=5 lost-overflow=0 lost-malformed=0 lost-unreadable=1 lost-write=0 discarded-idle=5 discarded-filter=0 discarded-counter=0 discarded-foreign=0 throttled=0 missed-records=0
		stats: domain=all source=all taken=213 stored=200 lost=4 discarded=9 lost-overflow=3 lost-malformed=0 lost-unreadable=1 lost-write=0 discarded-idle=5 discarded-filter=0 discarded-counter=4 discarded-foreign=0 throttled=0 missed-records=0
	EOF
}

@test "sharing stale samples out counts no account twice" {
	{ stale_script && guide_script; } | make_profile
	report --verbose=stats 2>&1 >/dev/null | grep '^stats: domain=2 source=xenoprof taken=200 '
}
