#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Names, lines and sources of a guest's binaries, from files that are found when reporting.

load common
load names

BUILD_ID=0123456789abcdef

# build OUTPUT FUNCTION [BUILD-ID]: FUNCTION is at offset 0x1000, and its source is /src/app.s.
build() {
	mkdir -p "$(dirname "$1")"
	cat >app.s <<-EOF
		.globl main; .type main, @function; .type $2, @function
		$2:	dec %ecx
		ret; .size $2, . - $2
		main:	call $2
		ret; .size main, . - main
	EOF
	gcc -g -fdebug-prefix-map="$PWD=${SOURCES:-/src}" -nostdlib -static -o "$1" app.s \
		-Wl,-emain,-Ttext=0x401000,--build-id="${3:-0x$BUILD_ID}"
}

# guest_profile PATH LIKE [FRAME...]: web01 ran the file LIKE, which it calls PATH.
guest_profile() {
	local frames=("${@:3}")

	rm -rf "$SESSION"
	{
		printf '%s\n' 'event TIMER 1000000 ns' 'domain 2 web01 hvm' \
			"image app file flags=2 path=$1 like=$2 why=its%20symbols%20were%20not%20in%20memory"
		printf '10 %s app=app\n' "${frames[@]:-app@0x1000}"
		echo 'slice 1000 1010'
	} | make_profile
}

# expect_function NAME ARGUMENT...
expect_function() {
	expect_rows -l "${@:2}" <<<"10 100.000 $1"
}

annotate() {
	opannotate --session-dir="$SESSION" "$@"
}

setup() {
	common_setup
	require_x86_64
	build root/bin/app work
}

@test "a guest's file is named from its root, by the guest's name or id" {
	guest_profile /bin/app root/bin/app
	expect_function '(no symbols)'
	[[ $(wc -l <errors) == 1 ]]
	expect_function work --guest-root=web01=root
	[[ ! -s errors ]]
	expect_function work --guest-root=db=. --guest-root=2=root
	grep -F 'the profile has no guest "db"' errors
	expect_function 'web01:/src/app.s:2 work' -gf --guest-root=2=root
	expect_refusal 'as in web01=/mnt/web01' -l --guest-root=root
	expect_refusal "where the guest's disk is mounted" -l --guest-root=2=root/bin/app
}

@test "a guest's path is not followed on this machine, even to the right file" {
	guest_profile "$PWD/root/bin/app" root/bin/app
	expect_function '(no symbols)'
	expect_function '(no symbols)' --root=/
	guest_profile /bin/app root/bin/app
	expect_function '(no symbols)' --root=root
}

@test "a guest's file is found by build-id below --image-path, and among the captured binaries" {
	guest_profile /elsewhere/app root/bin/app
	expect_function work --image-path=root
	build other/app wrong 0x99887766
	expect_function '(no symbols)' --image-path=other
	mkdir "$SESSION/samples/current/binaries"
	cp root/bin/app "$SESSION/samples/current/binaries/$BUILD_ID-$(stat -c %s root/bin/app)"
	expect_function work
}

@test "a guest's file is fetched by --debuginfod" {
	ldconfig -p | grep -q libdebuginfod.so.1 || skip "libdebuginfod is not installed"
	guest_profile /bin/app root/bin/app
	install -D root/bin/app "server/buildid/$BUILD_ID/executable"
	export DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache
	expect_function '(no symbols)'
	expect_function work --debuginfod
}

@test "a file's names go before the captured ones, which fill the rest" {
	# The first captured function lies at 0x100, and the second at 0x200.
	guest_profile /bin/app root/bin/app app:first@0xf00 app:second app@0x208
	expect_rows -l <<-EOF
		20 66.6667 second
		10 33.3333 first
	EOF
	expect_rows -l --guest-root=2=root <<-EOF
		20 66.6667 second
		10 33.3333 work
	EOF
}

@test "a file with no build-id is taken only from its guest's root, by size and time" {
	build root/bin/app work none
	guest_profile /bin/app root/bin/app
	expect_function work --guest-root=2=root
	expect_function '(no symbols)' --image-path=root
	touch -d 2020-01-01 root/bin/app
	expect_function '(no symbols)' --guest-root=2=root
	report --explain --guest-root=2=root | grep -F 'web01:/bin/app is not the file that was recorded'
}

@test "no path or link leads out of a guest's root, and its own absolute links work" {
	mkdir -p outside root/usr/lib/debug/.build-id/01
	mv root/bin/app outside/app
	ln -s "$PWD/outside/app" root/bin/absolute
	ln -s ../../outside/app root/bin/relative
	ln -s "$PWD/outside" root/folder
	ln -s "$PWD/outside/app" "root/usr/lib/debug/.build-id/01/${BUILD_ID#01}"
	for path in /bin/absolute /bin/relative /folder/app /../outside/app ../outside/app; do
		guest_profile "$path" outside/app
		expect_function '(no symbols)' --guest-root=2=root
	done
	install -D outside/app "root$PWD/outside/app"
	guest_profile /bin/absolute outside/app
	expect_function work --guest-root=2=root
}

@test "only regular files are opened in a guest's root" {
	mkfifo root/bin/fifo
	guest_profile /bin/fifo root/bin/app
	timeout 60 opreport --session-dir="$SESSION" --explain --guest-root=2=root >output
	grep -F 'web01:/bin/fifo is not a regular file' output
	guest_profile /proc/version root/bin/app
	report --explain --guest-root=2=/ | grep -F 'web01:/proc/version is not a regular file'
}

@test "a guest's debug file is looked for in its root, and its link cannot leave that" {
	split_debug root/bin/app
	guest_profile /bin/app root/bin/app
	expect_function work --guest-root=2=root
	mv root/bin/app.debug .
	ln -s "$PWD/app.debug" root/bin/app.debug
	expect_function '(no symbols)' --guest-root=2=root
	install -D app.debug "root/usr/lib/debug/.build-id/01/${BUILD_ID#01}.debug"
	expect_function work --guest-root=2=root
}

@test "the dwz file that a guest's binary names is looked for in its root alone" {
	build shared.debug shared 0xaabbccdd
	printf '%s\0\xaa\xbb\xcc\xdd' "$PWD/shared.debug" >altlink
	objcopy --add-section .gnu_debugaltlink=altlink root/bin/app
	guest_profile /bin/app root/bin/app
	oparchive --session-dir="$SESSION" -l --guest-root=2=root >files
	run -1 grep shared.debug files
	install -D shared.debug "root$PWD/shared.debug"
	oparchive --session-dir="$SESSION" -l --guest-root=2=root | grep -xF "web01:$PWD/shared.debug"
}

# module_profile NAME: its function at 0x100 is called "schedule", as in what build_kernel makes.
module_profile() {
	rm -rf "$SESSION"
	make_profile <<-EOF
		event TIMER 1000000 ns
		domain 2 web01 hvm
		image code module path=$1 like=${2-none} start=0xffffffffc0000000
		10 code:schedule
		slice 1000 1010
	EOF
}

@test "a guest's module gets lines from its root or --image-path, which its name cannot leave" {
	mkdir -p root/lib/modules/6.1/fs empty
	build_kernel root/lib/modules/6.1/fs/my-fs.ko -c
	module_profile my_fs
	report -lgf --guest-root=2=root | grep ' web01:/.*/kernel.c:[0-9]* *schedule$'
	report -lg --image-path=root | grep ' kernel.c:[0-9]* *schedule$'
	for name in ../root/lib/modules/6.1/fs/my-fs.ko "$PWD/root/lib/modules/6.1/fs/my-fs.ko"; do
		module_profile "$name"
		expect_function '(no location information) schedule' -g --image-path=empty
	done
}

# Both guests and dom0 ran a file of one build-id and path, and only web01 has names for it.
forged_profile() {
	cp root/bin/app genuine
	build root/bin/app forged
	install -D root/bin/app "root/usr/lib/debug/.build-id/01/${BUILD_ID#01}"
	install -D root/bin/app "root/usr/lib/debug/.build-id/01/${BUILD_ID#01}.debug"
	make_profile <<-EOF
		event TIMER 1000000 ns
		domain 2 web01 hvm
		image liar file flags=2 path=/gone/app like=genuine
		40 liar@0x1000
		30 liar:captured
		domain 3 db hvm
		image other file flags=2 path=/gone/app like=genuine
		12 other@0x1000
		8 other@0x100
		domain 0 Domain-0 pv
		image own file path=/gone/app like=genuine
		6 own@0x1000
		4 own@0x100
		slice 1000 1010
	EOF
	cat >expected <<-EOF
		40 40.0000 0.040 web01 forged
		30 30.0000 0.030 web01 captured
		20 20.0000 0.020 db (no symbols)
		10 10.0000 0.010 Domain-0 (no symbols)
	EOF
}

@test "a guest's names and files serve no other machine, whatever build-id they claim" {
	forged_profile
	expect_rows --by=domain,function --guest-root=web01=root <expected
	expect_rows --by=domain,function --guest-root=0=root --guest-root=Domain-0=root domain:0 \
		<<<'10 100.000 0.010 Domain-0 (no symbols)'
}

@test "nor do they in an archive" {
	forged_profile
	oparchive --session-dir="$SESSION" --guest-root=web01=root -o archive
	rm -r root
	expect_rows --by=domain,function archive:archive <expected
	[[ $(find archive -type f -size +4k) == archive/var/lib/oprofile/guests/2-*/* ]]
}

@test "a guest's path does not choose where its file goes in an archive" {
	guest_profile /etc/app root/bin/app
	oparchive --session-dir="$SESSION" --image-path=root -o first
	[[ ! -e first/etc ]]
	expect_function work archive:first

	build root/bin/app work none
	guest_profile /../../../../../../bin/app root/bin/app
	oparchive --session-dir="$SESSION" --guest-root=2=root -o second
	[[ $(find . -name app -not -path './root/*') == ./second/var/lib/oprofile/guests/2-*/bin/app ]]
	expect_function work archive:second
}

@test "opannotate reads a guest's sources from its root, and never from this machine" {
	SOURCES=$PWD/private build root/bin/app work
	guest_profile /bin/app root/bin/app
	mkdir private search
	printf 'secret\n%.0s' 1 2 3 >private/app.s
	ln -s "$PWD/private/app.s" search/app.s
	for options in -s -sa; do
		annotate "$options" --guest-root=2=root --search-dirs=search >output 2>errors
		grep -F "the source file web01:$PWD/private/app.s could not be found" errors
		run -1 grep secret output
	done
	install -D app.s "root$PWD/private/app.s"
	annotate -s --guest-root=2=root | grep '^ *10 100.000 :work:.dec %ecx'
	annotate -sa --guest-root=2=root >output
	grep ':work:.dec %ecx' output
	grep '^ *10 100.000 :  401000:.dec' output
	grep -F 'web01:/bin/app:     file format' output
}

@test "opgprof takes a guest's program, and does not add up those of two machines" {
	make_profile <<-EOF
		event TIMER 1000000 ns
		domain 2 web01 hvm
		image one file flags=2 path=/bin/app like=root/bin/app
		10 one@0x1000 app=one
		domain 3 db hvm
		image two file flags=2 path=/bin/app like=root/bin/app
		7 two@0x1000 app=two
		slice 1000 1010
	EOF
	fails_with 'both web01:/bin/app and db:/bin/app' opgprof --session-dir="$SESSION" -p root
	opgprof --session-dir="$SESSION" --guest-root=db=root domain:db
	gprof -bp root/bin/app | grep -E ' 7\.00 +work$'
}

@test "--explain says what a guest's file lacks, and how to supply it" {
	guest_profile /bin/app root/bin/app
	expect_report --explain <<-EOF
		10 of 10 samples (100.0 %) have no symbol.

		web01:/bin/app
		  unnamed:  10 of its 10 samples, 100.0 % of all
		  build-id: $BUILD_ID
		  cause:    its symbols were not in memory
		  searched: /usr/lib/debug/.build-id/01/${BUILD_ID#01}
		            $SESSION/samples/current/binaries/$BUILD_ID-$(stat -c %s root/bin/app)
		            /usr/lib/debug/.build-id/01/${BUILD_ID#01}.debug
		  remedy:   mount the guest's disk and give --guest-root=web01=DIR, name a folder that holds this build with --image-path, or try --debuginfod
	EOF
	strip root/bin/app
	report --explain --guest-root=2=root | grep -F 'install its debug package in the guest'
}
