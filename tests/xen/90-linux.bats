#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Cases that change the whole machine, on a stock kernel without Xen and with KASLR.

load common

KERNEL=/rig/linux-6.1

setup_file() {
	start_machine --linux
	[[ -z $RIG_SKIP ]] || return 0
	build_workload kernel-hash.c "$SHARE/kernel-hash"
	build_workload bpf-burn.c "$SHARE/bpf-burn"
	build_workload demo.c "$SHARE/demo"
	rig run 'cp /share/kernel-hash /share/bpf-burn /share/demo /usr/local; modprobe algif_hash'
}

teardown() {
	rig_teardown
	[[ -z $RIG_SKIP ]] || return 0
	rig run 'sysctl -q kernel.kptr_restrict=0 kernel.perf_event_paranoid=3
		echo 1 >/sys/devices/system/cpu/cpu1/online
		modprobe -r wp512 rmd160'
}

# record SCRIPT [SETTING...]: profiles the machine while the script runs.
record() {
	rig run "set -e; opcontrol --start --separate=kernel ${*:2}; $1; opcontrol --shutdown"
}

# Two seconds of CPU time in `alternate`, however busy the host is.
BURN_KERNEL='(ulimit -t 2; alternate) || true'

# report PROGRAM [OPTION...]: keeps the program's rows, with the kernel's work for it, in ./rows.
report() {
	rig run "opreport --symbols --no-header ${*:2} 'image:*/$1'" | tee rows
}

# samples_in PATTERN: the samples in the rows that match.
samples_in() {
	awk -v pattern="$1" '$0 ~ pattern { sum += $1 } END { print sum + 0 }' rows
}

# named PATTERN: the row holds a fair share of a second's samples, and 95 % of all have a name.
# A second at 1 kHz gives 1,000 samples; a starved emulator merges timer ticks, so ask for 50.
named() {
	(($(samples_in "$1") >= 50))
	((20 * $(samples_in 'no symbols') <= $(samples_in .)))
}

@test "a module's functions are named" {
	rig run 'modprobe wp512'
	record '/usr/local/kernel-hash wp512 1'
	report kernel-hash
	named ' wp512[^ ]* .* wp512_process_buffer$'
}

@test "so are those of modules that come and go during the run, each with its own samples" {
	# The kernel gives the second module the addresses that the first has left. Its samples have no
	# names until the daemon has seen that, which the dump ensures.
	record 'for hash in wp512 rmd160; do
			modprobe $hash
			cp /usr/local/kernel-hash /tmp/first-$hash
			cp /usr/local/kernel-hash /tmp/use-$hash
			/tmp/first-$hash $hash 1
			opcontrol --dump
			/tmp/use-$hash $hash 2
			rmmod $hash
		done'
	report use-wp512
	named ' wp512_process_buffer$'
	(($(samples_in ' rmd160_') == 0))
	report use-rmd160
	named ' rmd160_transform$'
	(($(samples_in ' wp512_') == 0))
	report first-rmd160
	(($(samples_in .) >= 50 && $(samples_in ' wp512_') == 0))
}

@test "a BPF program that comes and goes during the run is named" {
	record '/usr/local/bpf-burn 1'
	report bpf-burn
	named ' bpf_prog_[0-9a-f]+_burner$'
}

@test "with kptr_restrict=2 user code is still named, and the sysctl is blamed for the rest" {
	rig run 'sysctl -q kernel.kptr_restrict=2'
	run -0 record "$BURN_KERNEL"
	[[ $output == *kernel.kptr_restrict* ]]
	report alternate
	(($(samples_in ' burn_user$') >= 50))
	(($(samples_in ' vmlinux .*no symbols') >= 50))
	(($(samples_in ' vmlinux ') == $(samples_in ' vmlinux .*no symbols')))
	run -0 rig run 'opreport --explain'
	[[ $output == *kernel.kptr_restrict* ]]
}

@test "--vmlinux takes the compressed vmlinuz, and finds its slide even with kptr_restrict=2" {
	rig run 'sysctl -q kernel.kptr_restrict=2'
	record "$BURN_KERNEL" --vmlinux=$KERNEL/vmlinuz
	report alternate
	named ' vmlinuz .* chacha_permute$'
}

# Debian ships no kernel with a symbol table: give the real one its functions at their link
# addresses. One gets another name, which shows where a report's names come from.
make_vmlinux_with_symbols() {
	local address type name module start=

	rig run "cp $KERNEL/vmlinux /share/vmlinux.bare; cat /proc/kallsyms" |
		sed -n '/ _stext$/,/ _etext$/{s/ chacha_permute$/&_in_file/; p}' >kallsyms
	while read -r address type name module; do
		: "${start:=$address}"
		[[ $type != [tT] || $module ]] ||
			printf -- '--add-symbol %s=.text:%d,function\n' "$name" $((0x$address - 0x$start))
	done <kallsyms >options
	objcopy @options "$SHARE/vmlinux.bare" "$SHARE/vmlinux.full"
}

@test "--vmlinux takes an ELF with a symbol table, and applies the slide" {
	(trap - DEBUG && make_vmlinux_with_symbols) # bats would trace each of 40,000 rounds.
	record "$BURN_KERNEL" --vmlinux=/share/vmlinux.full
	report alternate
	named ' vmlinux.full .* chacha_permute_in_file$'
	rm "$SHARE"/vmlinux.*
}

@test "a CPU that is offline at the start is sampled once it comes online" {
	rig run 'echo 0 >/sys/devices/system/cpu/cpu1/online'
	record 'echo 1 >/sys/devices/system/cpu/cpu1/online; taskset -c 1 /usr/local/demo'
	report demo
	named ' count_primes$'
}

@test "a CPU that leaves and returns is sampled again" {
	record 'for state in 0 1; do echo $state >/sys/devices/system/cpu/cpu1/online; done
		taskset -c 1 /usr/local/demo'
	report demo
	named ' count_primes$'
}

# as_nobody SCRIPT: in an empty folder of that user's.
as_nobody() {
	rig run "rm -rf /tmp/nobody; install -d -o nobody /tmp/nobody; cd /tmp/nobody
		HOME=/tmp/nobody setpriv --reuid=nobody --regid=nogroup --clear-groups sh -ec '$1'"
}

@test "a user whom perf_event_paranoid forbids is told so, and the command does not run" {
	run ! as_nobody 'operf touch ran'
	[[ $output == *kernel.perf_event_paranoid* ]]
	rig run '[ ! -e /tmp/nobody/ran ]'
}

@test "with perf_event_paranoid=2 a user profiles their own command, but not the machine" {
	rig run 'sysctl -q kernel.perf_event_paranoid=2'
	as_nobody 'operf /usr/local/demo; opreport --symbols --no-header' | tee rows
	(($(samples_in ' count_primes$') >= 50))
	run ! as_nobody 'operf --system-wide true'
	[[ $output == *kernel.perf_event_paranoid* ]]
}

@test "a report after a reboot, with another slide and the module gone, is the same" {
	record "modprobe wp512; /share/kernel-hash wp512 1; $BURN_KERNEL"
	rig run 'opreport --symbols' >before
	grep ' wp512_process_buffer$' before
	grep ' chacha_permute$' before
	rig run 'tar -C /var/lib -cf /share/session.tar oprofile'
	rig stop
	rig start --linux
	rig run 'tar -C /var/lib -xf /share/session.tar; opreport --symbols' >after
	diff -u before after
}
