#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later

load common
load names

# A program whose code is the same with any compiler: 90 samples in work(), 10 in main().
setup() {
	common_setup
	require_x86_64
	mkdir src
	cat >src/app.s <<-'EOF'
		.globl main; .type main, @function; .type work, @function
		work:	dec %ecx
		jnz work
		ret; .size work, . - work
		main:	call work
		ret; .size main, . - main
	EOF
	gcc -g -nostdlib -static -Wl,-emain,-Ttext=0x401000 -o app "$PWD/src/app.s"
	old_samples "$PWD/app" "$PWD/app" 0x1000=60 0x1002=30 0x1005=10
}

annotate() {
	opannotate --session-dir="$SESSION" "$@"
}

# expect_listing ARGUMENT... <EXPECTED: all after the first banner, with each tab as an arrow, no
# blanks at the ends of lines, and each line led by a bar.
expect_listing() {
	annotate "$@" >output 2>errors </dev/null || { cat errors && false; }
	diff -u - <(sed '1,/^ \*\/$/d; s/\t/→/g; s/ *$//; s/^/|/' output)
}

@test "opannotate: source" {
	expect_listing -s <<-EOF
		|/*
		| * Total samples for file : "$PWD/src/app.s"
		| *
		| *    100 100.000
		| */
		|
		|
		|               :.globl main; .type main, @function; .type work, @function
		|    60 60.0000 :work:→dec %ecx /* work total:     90 90.0000 */
		|    30 30.0000 :jnz work
		|               :ret; .size work, . - work
		|    10 10.0000 :main:→call work /* main total:     10 10.0000 */
		|               :ret; .size main, . - main
	EOF
	diff - <(head -n 7 output | sed 's/ $//') <<-EOF
		/*
		 * Command line: opannotate --session-dir=$SESSION -s
		 *
		 * Interpretation of command line:
		 * Output annotated source file with samples
		 * Output all files
		 *
	EOF
}

@test "opannotate: assembly, hottest function first" {
	expect_listing -a <<-EOF
		|               :
		|               :$PWD/app:     file format elf64-x86-64
		|               :
		|               :
		|               :Disassembly of section .text:
		|               :
		|0000000000401000 <work>: /* work total:     90 90.0000 */
		|    60 60.0000 :  401000:→dec    %ecx
		|    30 30.0000 :  401002:→jne    401000 <work>
		|               :  401004:→ret
		|               :
		|               :$PWD/app:     file format elf64-x86-64
		|               :
		|               :
		|               :Disassembly of section .text:
		|               :
		|0000000000401005 <main>: /* main total:     10 10.0000 */
		|    10 10.0000 :  401005:→call   401000 <work>
		|               :  40100a:→ret
	EOF
}

@test "opannotate: both, for two events and one function" {
	EVENT=INST_RETIRED old_samples "$PWD/app" "$PWD/app" 0x1002=7
	expect_listing -s -a -i work <<-EOF
		|                               :
		|                               :$PWD/app:     file format elf64-x86-64
		|                               :
		|                               :
		|                               :Disassembly of section .text:
		|                               :
		|0000000000401000 <work>: /* work total:     90 100.000     7 100.000 */
		|                               :.globl main; .type main, @function; .type work, @function
		|                               :work:→dec %ecx
		|    60 66.6667     0       0   :  401000:→dec    %ecx
		|                               :jnz work
		|    30 33.3333     7 100.000   :  401002:→jne    401000 <work>
		|                               :ret; .size work, . - work
		|                               :  401004:→ret
	EOF
}

@test "opannotate: the threshold, -e and objdump's parameters" {
	[[ $(annotate -a -t 50 | grep -o '<[a-z]*>:') == '<work>:' ]]
	annotate -a -e work | grep -F '/* main total:     10 100.000 */'
	annotate -a --objdump-params='-M intel --show-raw-insn -l' >output
	grep -P '401000:\tff c9 +\tdec    ecx$' output
	grep -F ":$PWD/src/app.s:3" output
}

@test "opannotate: more than 50 functions come in the order of their addresses" {
	for i in {0..50}; do echo "f$i: ret; .size f$i, 1"; done >many.s
	gcc -nostdlib -static -Wl,-e0x401000 -o many many.s
	mapfile -t samples < <(for i in {0..50}; do echo "$((0x1000 + i))=$((i + 1))"; done)
	old_samples "$PWD/many" "$PWD/many" "${samples[@]}"
	annotate -a ./many >output
	diff <(printf '<f%d>:\n' {0..50}) <(grep -o '<f[0-9]*>:' output)
	[[ $(grep -c 'file format' output) -eq 1 ]]
}

@test "opannotate: sources that have moved, or are gone" {
	mkdir elsewhere
	mv src elsewhere
	annotate -s -d elsewhere -b "$PWD" | grep -F '30 30.0000 :jnz work'
	annotate -s -d 'nowhere, elsewhere/src' | grep -F '30 30.0000 :jnz work'
	mkfifo elsewhere/app.s
	annotate -s -d elsewhere 2>errors | grep -F '30 30.0000 :/* line 3 */'
	grep -F "warning: the source file $PWD/src/app.s could not be found" errors
}

@test "opannotate: CRLF, a byte-order mark and escapes in a source" {
	annotate -s >plain
	sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' src/app.s
	annotate -s | diff plain -
	sed -i '3s/^/\x1b[2J/' src/app.s
	annotate -s | grep -F ':\x1b[2Jjnz work'
}

@test "opannotate: a file for each source, which keeps its line numbers" {
	[[ -z $(annotate -s -o out) ]]
	[[ $(sed -n 3p "out$PWD/src/app.s") == '    30 30.0000 :jnz work' ]]
	grep 'Total samples for file' "out$PWD/src/app.s"
	fails_with 'is the source file itself' annotate -s -o /
	[[ $(sed -n 3p src/app.s) == 'jnz work' ]]
}

@test "opannotate: a source path cannot lead out of the output folder" {
	gcc -g -nostdlib -static -Wl,-emain -fdebug-prefix-map="$PWD=/../.." -o app "$PWD/src/app.s"
	mkdir -p deep/down
	annotate -s -d src -o deep/down/out
	[[ $(find deep -type f) == deep/down/out/src/app.s ]]
}

@test "opannotate: no link in the output folder is written through" {
	expect_no_link_followed src/app.s annotate -s -o out
}

@test "opannotate: files are chosen by glob" {
	annotate -s --include-file='*.c,*/app.s' | grep 'Total samples'
	fails_with 'no source file is left' annotate -s --include-file='*.c'
	fails_with 'no source file is left' annotate -s --exclude-file=app.s
}

@test "opannotate: a kernel and Xen" {
	build_kernel vmlinux -static -Wl,-e_stext,-Ttext=0xffffffff81000000
	for kind in kernel xen; do
		rm -r "$SESSION"
		kernel_profile "$kind" "$PWD/vmlinux"
		annotate -s -a >output
		grep -Fx 'ffffffff81000100 <schedule>: /* schedule total:     75 75.0000 */' output
		grep -F '75 75.0000 :ffffffff81000100:' output
		grep -F 'call   ffffffff81000100 <schedule>' output
		grep -F 'return number * 3;' output
	done
}

@test "opannotate: the vDSO of a real recording" {
	cat >clock.c <<-EOF
		#include <time.h>
		int main(void) { for (int i = 0; i < 20000000; i++) time(0); }
	EOF
	gcc -o clock clock.c
	record ./clock
	annotate -a 'lib-image:[vdso]' >output
	grep -F '[vdso]:     file format elf64-x86-64' output
	grep -E '^ +[0-9]+ +[0-9.]+ : +[0-9a-f]+:' output
}

@test "opannotate: bad usage, and a binary without lines" {
	fails_with '--source, --assembly or both' annotate
	fails_with '--output-dir does not go with --assembly' annotate -a -o out
	fails_with 'do not go with --assembly' annotate -a --include-file=x
	fails_with '--base-dirs needs --search-dirs' annotate -s -b x
	fails_with '--objdump-params needs --assembly' annotate -s --objdump-params=-l
	fails_with 'does not know "-x;"' annotate -a --objdump-params='-x; true'
	fails_with 'no sampled symbol is left' annotate -a -i nothing
	strip -g app
	fails_with 'build with -g' annotate -s
	strip app
	fails_with 'no function to disassemble' annotate -a
}
