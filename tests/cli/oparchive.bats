#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later

load common
load names

archive() {
	oparchive --session-dir="$SESSION" "$@"
}

# In bin/: a program without a build-id, and a library with a split debug file.
build_programs() {
	mkdir bin
	build_workload names/hot.c bin/libhot.so -shared -fPIC -DLIBRARY
	(cd bin && split_debug libhot.so)
	build_workload names/caller.c bin/app "$PWD/bin/libhot.so" -Wl,--build-id=none
}

# expect_same_elsewhere ARGUMENT...: the archive alone gives the same report. It is first copied
# without its times, as on the way to another machine.
expect_same_elsewhere() {
	unshare -rm true || skip "cannot make a mount namespace"
	report "$@" >here
	rm -rf copy
	cp -r ark copy
	unshare -rm bash -ec '
		for folder in bin "$SESSION" /usr/lib/debug; do
			[[ ! -d $folder ]] || mount -t tmpfs none "$folder"
		done
		opreport "$@" archive:copy' - "$@" >there
	diff here there
}

@test "oparchive: a recording gives the same reports where its binaries are absent" {
	build_programs
	record -g bin/app
	archive -o ark
	[[ $(stat -c %a ark) == 700 ]]
	cmp bin/libhot.so "ark$PWD/bin/libhot.so"
	cmp bin/libhot.so.debug "ark$PWD/bin/.debug/libhot.so.debug"
	expect_same_elsewhere -d -g --inline -f
	grep -E 'hot.c:[0-9]+ .* hot$' there
	expect_same_elsewhere -c
}

@test "oparchive: so does an old sample tree" {
	build_programs
	old_samples "$PWD/bin/app" "$PWD/bin/app" "$(address_of bin/app main)=3"
	old_samples "$PWD/bin/app" "$PWD/bin/libhot.so" "$(address_of bin/libhot.so.debug hot)=7"
	archive -o ark
	expect_same_elsewhere -l -g
	grep -E '^7 .*hot.c:[0-9]+ .* hot$' there
}

@test "oparchive: two builds of one path, and a kernel's file" {
	mkdir bin kept
	build_workload names/hot.c bin/app
	record bin/app
	mv bin/app kept
	build_workload names/hot.c bin/app -DNAME='"rebuilt"'
	record -a bin/app
	archive -p kept -o ark
	expect_same_elsewhere -l -p kept
	rm -r kept
	opreport -l archive:ark | diff here -
	grep -w hot here
	grep -w rebuilt here

	rm -r ark "$SESSION"
	build_kernel bin/vmlinux -static -Wl,-e_stext
	kernel_profile kernel "$PWD/bin/vmlinux"
	archive -o ark
	expect_same_elsewhere -l -g -w
	grep kernel.c: there
}

@test "oparchive: -l only lists, and -x leaves libraries out" {
	build_programs
	old_samples "$PWD/bin/app" "$PWD/bin/app" 0x1000=3
	old_samples "$PWD/bin/app" "$PWD/bin/libhot.so" 0x1000=7
	touch "$SESSION/abi"
	app="$SESSION/samples/current/{root}$PWD/bin/app/{dep}/{root}$PWD/bin"
	diff - <(archive -l -o ark) <<-EOF
		$PWD/bin/app
		$PWD/bin/libhot.so
		$PWD/bin/libhot.so.debug
		$app/app/CPU_CLK_UNHALTED.100000.0.all.all.all
		$app/libhot.so/CPU_CLK_UNHALTED.100000.0.all.all.all
		$SESSION/abi
	EOF
	[[ ! -e ark ]]
	diff <(archive -l | grep -v libhot) <(archive -l -x)
}

@test "oparchive: refusals leave what is there alone, and no copy is set-id" {
	build_workload names/hot.c app
	chmod 4755 app
	old_samples "$PWD/app" "$PWD/app" 0x1000=3
	fails_with '--output-directory=DIR' archive
	archive -o ark
	[[ $(stat -c %a "ark$PWD/app") == 755 ]]
	fails_with 'exists already' archive -o ark
	opreport archive:ark | grep -E '3 100.000 app'
}

@test "oparchive: no link in the output folder is written through" {
	mkdir bin
	build_workload names/hot.c bin/app
	old_samples "$PWD/bin/app" "$PWD/bin/app" 0x1000=3
	expect_no_link_followed bin/app archive -o out
}

@test "oparchive: the root folder is refused" {
	unshare -rm true || skip "cannot make a mount namespace"
	build_workload names/hot.c app
	old_samples "$PWD/app" "$PWD/app" 0x1000=3
	# Should the guard fail, the samples land in a scratch /var/lib.
	fails_with 'an archive in /' unshare -rm sh -ec \
		'mount -t tmpfs none /var/lib; oparchive --session-dir="$SESSION" -o /.'
}
