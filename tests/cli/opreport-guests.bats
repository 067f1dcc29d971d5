#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# The processes, files and modules inside guests, in each output.

load common
load report

# guests_script [SEPARATE]: 200 samples. dom0 and both guests have an nginx with pid 7.
guests_script() {
	cat <<-EOF
		setup separate=${1:-3} threads=1
		event TIMER 1000000 ns
		domain 0 Domain-0 pv
		image own file path=/gone/sbin/nginx
		10 own:serve app=own comm=nginx tgid=7
		source xen-timer
		domain 2 web01 hvm
		image nginx file path=/gone/sbin/nginx flags=2
		image miner file path=/tmp/miner flags=2
		image libc file path=/lib/libc.so.6 flags=2
		image vdso vdso path=[vdso]
		image jit anon path=anon tgid=9 start=0x1000 end=0x2000
		image kernel kernel
		image xfs module path=xfs
		image user guest-user why=the%20process%20had%20ended
		image modules guest-modules
		40 nginx:main;nginx:serve app=nginx comm=nginx thread=worker tgid=7 cgroup=/web
		5 nginx:main@4 app=nginx comm=nginx tgid=7 cgroup=/web
		15 nginx:main;libc:write;kernel:sys_write;xfs:xfs_log app=nginx comm=nginx tgid=7 cgroup=/web
		20 nginx:main;libc:write;kernel:sys_write app=nginx comm=nginx tgid=7 cgroup=/web
		6 libc@0x9000 app=nginx comm=nginx tgid=7 cgroup=/web
		60 miner:main@8 app=miner comm=miner tgid=9 cgroup=/batch
		4 vdso:gettime app=miner comm=miner tgid=9 cgroup=/batch
		3 jit@0x10 app=miner comm=miner tgid=9 cgroup=/batch
		8 kernel:balance comm=kswapd0 tgid=30
		2 user
		1 modules
		domain 3 db pv
		image other file path=/gone/sbin/nginx flags=2
		26 other:serve app=other comm=nginx tgid=7 cgroup=/web
		slice 1000 1010
	EOF
}

@test "a guest keeps its labels and their totals, whatever is separated" {
	for separate in 0 1 2 3; do
		guests_script "$separate" | make_profile "$separate"
		expect_rows "session:$separate" <<-EOF
			120 60.0000 papps2-syms
			28 14.0000 pvmlinux2-syms
			26 13.0000 papps3-syms
			16 8.0000 pmodules2-syms
			10 5.0000 nginx
		EOF
	done
	cp output all
	report -n --exclude-dependent session:3 | diff -u all -
}

@test "a guest's pids make no columns, and no processes in XML" {
	guests_script 7 | make_profile
	expect_rows <<-EOF
		10 100.000 0 0 nginx
		0 0 120 63.1579 papps2-syms
		0 0 26 13.6842 papps3-syms
		0 0 16 8.4211 pmodules2-syms
		0 0 28 14.7368 pvmlinux2-syms
	EOF
	report --xml | grep -E '^<(process|binary|module)' | tr -s ' ' >elements
	diff -u - elements <<-EOF
		<process pid="7" name="/gone/sbin/nginx">
		<module name="/gone/sbin/nginx">
		<binary name="papps2-syms">
		<binary name="papps3-syms">
		<binary name="pmodules2-syms">
		<binary name="pvmlinux2-syms">
	EOF
}

@test "a guest's functions fill the symbol column, and its unnamed code is one row" {
	guests_script | make_profile
	expect_rows -l domain:web01 <<-EOF
		60 36.5854 papps2-syms main
		40 24.3902 papps2-syms serve
		20 12.1951 pvmlinux2-syms sys_write
		15 9.1463 pmodules2-syms xfs_log
		11 6.7073 papps2-syms (no symbols)
		8 4.8780 pvmlinux2-syms balance
		5 3.0488 papps2-syms main
		4 2.4390 papps2-syms gettime
		1 0.6098 pmodules2-syms (no symbols)
	EOF
	[[ $(report --xml papps2-syms | grep -c 'name="(no symbols)"') == 1 ]]
}

@test "details and call graphs tell apart the functions of one name in a guest's files" {
	guests_script | make_profile
	expect_rows -d -i 'main,(no symbols)' papps2-syms <<-EOF
		00000200 60 78.9474 main [miner]
		00000208 60 100.000
		00000000 11 14.4737 (no symbols)
		00000000 11 100.000
		00000200 5 6.5789 main [nginx]
		00000204 5 100.000
	EOF
	expect_rows -c -i main domain:web01 <<-EOF
		-------------------------------------------------------------------------------
		60 92.3077 papps2-syms main [miner]
		60 100.000 papps2-syms main [miner] [self]
		-------------------------------------------------------------------------------
		5 7.6923 papps2-syms main [nginx]
		40 50.0000 papps2-syms serve
		35 43.7500 papps2-syms write
		5 6.2500 papps2-syms main [nginx] [self]
		-------------------------------------------------------------------------------
	EOF
}

@test "a diff matches a guest's functions by their file" {
	guests_script | make_profile before
	guests_script | sed 's/^60 miner/5 miner/; s/^5 nginx/60 nginx/' | make_profile
	expect_rows -l -i main papps2-syms '{' session:before '}' '{}' <<-EOF
		60 92.3077 +1100.0000 main
		5 7.6923 -91.6667 main
	EOF
}

@test "--by names a guest's processes, files and functions" {
	guests_script | make_profile
	expect_rows --by=domain,process,image,function <<-EOF
		60 30.0000 0.060 web01 miner miner main
		40 20.0000 0.040 web01 nginx nginx serve
		26 13.0000 0.026 db nginx nginx serve
		20 10.0000 0.020 web01 nginx web01-kernel sys_write
		15 7.5000 0.015 web01 nginx xfs xfs_log
		10 5.0000 0.010 Domain-0 nginx nginx serve
		8 4.0000 0.008 web01 kswapd0 web01-kernel balance
		6 3.0000 0.006 web01 nginx libc.so.6 (no symbols)
		5 2.5000 0.005 web01 nginx nginx main
		4 2.0000 0.004 web01 miner [vdso] gettime
		3 1.5000 0.003 web01 miner anon (tgid:9 range:0x1000-0x2000) (no symbols)
		2 1.0000 0.002 web01 (unknown) web01-apps (no symbols)
		1 0.5000 0.001 web01 (unknown) web01-modules (no symbols)
	EOF
	run -1 grep 'not known' errors
	report --by=process papps2-syms image-exclude:nginx,miner 2>&1 |
		grep -x 'programs in web01 are not known: the process had ended'
	report --by=process papps2-syms 'function:(no symbols)' 2>&1 | grep '^some programs in web01 are not'
}

@test "--by keeps equal names, paths and pids of different machines apart" {
	guests_script | make_profile
	expect_rows --by=process process:nginx,miner <<-EOF
		86 45.5026 0.086 nginx (web01)
		67 35.4497 0.067 miner
		26 13.7566 0.026 nginx (db)
		10 5.2910 0.010 nginx
	EOF
	expect_rows --by=pid function:serve <<-EOF
		40 52.6316 0.040 7 (web01)
		26 34.2105 0.026 7 (db)
		10 13.1579 0.010 7 (Domain-0)
	EOF
	expect_rows --by=image -f function:serve <<-EOF
		40 52.6316 0.040 web01:/gone/sbin/nginx
		26 34.2105 0.026 db:/gone/sbin/nginx
		10 13.1579 0.010 /gone/sbin/nginx
	EOF
	expect_rows --by=cgroup cgroup:web <<-EOF
		86 76.7857 0.086 /web (web01)
		26 23.2143 0.026 /web (db)
	EOF
	expect_rows --by=process function:serve '{' domain:db '}' '{' domain:web01 '}' \
		<<<'40 100.000 0.040 26 100.000 0.026 +0.014 nginx'
}

@test "labels select as they did, and programs, files and cgroups select inside guests" {
	guests_script | make_profile
	for word in papps2-syms image:papps2-syms lib-image:papps2-syms; do
		expect_rows "$word" <<<'120 100.000 papps2-syms'
		expect_rows --by=domain "$word" <<<'120 100.000 0.120 web01'
	done
	expect_rows image:pvmlinux2-syms <<<'28 100.000 pvmlinux2-syms'
	for word in image:nginx image:/gone/sbin/nginx image:web01:/gone/sbin/nginx process:nginx \
		cgroup:web pid:7; do
		expect_rows domain:web01 "$word" <<-EOF
			51 59.3023 papps2-syms
			20 23.2558 pvmlinux2-syms
			15 17.4419 pmodules2-syms
		EOF
	done
	expect_rows --separate=none domain:web01 image:nginx <<<'45 100.000 papps2-syms'
	expect_rows lib-image:xfs <<<'15 100.000 pmodules2-syms'
	expect_rows thread:worker <<<'40 100.000 papps2-syms'
	expect_rows papps2-syms image-exclude:miner <<<'53 100.000 papps2-syms'
}

@test "--domains counts a guest's programs as its user time, and its modules as its kernel's" {
	guests_script | make_profile
	expect_rows --domains domain:web01 \
		<<<'2 web01 164 100.000 0.000 - 26.8293 73.1707 0 0 0.000'
}

@test "in exports a guest's program is the application, and its paths are the guest's" {
	guests_script | make_profile
	expect_report --format=folded domain:web01 <<-EOF
		web01;kswapd0;balance_[k] 8
		web01;miner;[anon (tgid:9 range:0x1000-0x2000)] 3
		web01;miner;gettime 4
		web01;miner;main 60
		web01;nginx;[libc.so.6] 6
		web01;nginx;main 5
		web01;nginx;main;serve 40
		web01;nginx;main;write;sys_write_[k] 20
		web01;nginx;main;write;sys_write_[k];xfs_log_[k] 15
		web01;papps2-syms;[papps2-syms] 2
		web01;pmodules2-syms;[pmodules2-syms]_[k] 1
	EOF
	report --format=json | jq -r '.profile | .domains as $all | .images[] |
		select(.name == "nginx") | "\(.path) \($all[.guest // 0].name)"' | sort >paths
	diff -u - paths <<-EOF
		/gone/sbin/nginx Domain-0
		db:/gone/sbin/nginx db
		web01:/gone/sbin/nginx web01
	EOF
	report --format=pprof domain:web01 | gunzip | grep -aq web01:/tmp/miner
	report --format=html | page_document >page.json
	grep -q '"name":"web01-kernel"' page.json
}

@test "without BTF each address space is a row, and the reason is said once" {
	{
		echo 'event TIMER 1000000 ns'
		for id in 1 2; do
			cat <<-EOF
				domain $id old$id hvm
				image user guest-user why=its%20kernel%20has%20no%20BTF
				$((30 * id)) user comm=[address%20space%200x1000]
				$((4 + id)) user comm=[address%20space%200x${id}2000]
			EOF
		done
		echo 'slice 1000 1010'
	} | make_profile
	expect_rows --by=process <<-EOF
		60 59.4059 0.060 [address space 0x1000] (old2)
		30 29.7030 0.030 [address space 0x1000] (old1)
		6 5.9406 0.006 [address space 0x22000]
		5 4.9505 0.005 [address space 0x12000]
	EOF
	diff -u - errors <<<'programs in old1, old2 are not known: its kernel has no BTF'
	report --explain | grep -q 'cause: *its kernel has no BTF'
}

@test "whatever bytes a guest puts in its names, they stay text in every output" {
	local name='%1b[2J%0a%ff</script>%22'

	make_profile <<-EOF
		setup threads=1
		event TIMER 1000000 ns
		domain 2 web01 hvm
		image one file path=/a$name flags=2 why=$name
		image two file path=/b$name flags=2
		image module module path=$name
		image user guest-user why=$name
		5 one:f$name;two:f$name;module:g$name app=one comm=$name thread=$name cgroup=/$name tgid=7
		4 one@0x9000 app=one
		3 user comm=$name
		slice 1000 1010
	EOF
	for options in -lf -df -cf --explain --xml --format={folded,json} \
		--by=process,thread,cgroup,image,function{,' -f',' --format=csv'}; do
		# shellcheck disable=SC2086 # some are two options
		report $options >output 2>&1
		run -1 env LC_ALL=C grep -n $'[\e\xff]\|^\\(.xff\\)\\?</script>' output
		grep -q '\[2J' output
	done
	report --format=html | page_document | grep '\[2J' >output
	run -1 grep '</script>' output
}

# xenoprof_script TYPE: 100 samples in user mode, and 40 in the kernel.
xenoprof_script() {
	local user='' kernel=('9 kernel:copy@1' '21 kernel:copy@2' '10 kernel:hypercall')

	[[ $1 == pv ]] || user=flags=2 kernel=('40 bucket flags=2')
	printf '%s\n' 'setup threads=1' 'event CYCLES 100000 cycles' 'source xenoprof' \
		"domain 2 web01 $1" 'image bucket kernel end=1' 'image kernel kernel' \
		'image user guest-user' "100 user $user" "${kernel[@]}"
}

guide_script() {
	cat <<-EOF
		event TIMER 1000000 ns guide=1
		source xen-timer
		image nginx file path=/sbin/nginx flags=2
		image miner file path=/tmp/miner flags=2
		9 miner:main;miner:hash app=miner comm=miner thread=miner tgid=9 cgroup=/batch
		2 nginx:serve app=nginx comm=nginx thread=worker tgid=7 cgroup=/web
		1 nginx:serve app=nginx comm=nginx thread=worker tgid=8 cgroup=/web
		2 nginx:serve;kernel:copy@3 app=nginx comm=nginx thread=worker tgid=7 cgroup=/web
		1 kernel:copy@4 comm=kswapd0 thread=kswapd0 tgid=30
		1 kernel:balance comm=kswapd0 thread=kswapd0 tgid=30
		slice 1000 1010
	EOF
}

@test "xenoprof's stale samples take the guide's processes, threads, cgroups and stacks" {
	{ xenoprof_script hvm && guide_script; } | make_profile
	expect_rows --by=process,pid,thread,cgroup,function <<-EOF
		75 53.5714 miner 9 (web01) miner /batch hash
		20 14.2857 nginx 7 (web01) worker /web copy
		17 12.1429 nginx 7 (web01) worker /web serve
		10 7.1429 kswapd0 30 (web01) kswapd0 (unknown) balance
		10 7.1429 kswapd0 30 (web01) kswapd0 (unknown) copy
		8 5.7143 nginx 8 (web01) worker /web serve
	EOF
	grep -F 'the processes and functions of 140 samples in domain 2 (web01) are estimates' errors
	expect_rows <<-EOF
		100 71.4286 papps2-syms
		40 28.5714 pvmlinux2-syms
	EOF
	report --format=folded | grep -xF 'web01;miner;[estimated];main;hash 75'
}

@test "a PV kernel's samples keep their address, and get a process only from their own function" {
	{ xenoprof_script pv && guide_script; } | make_profile
	expect_report --format=folded <<-EOF
		web01;kswapd0;[estimated];copy_[k] 10
		web01;miner;[estimated];main;hash 75
		web01;nginx;[estimated];serve 25
		web01;nginx;[estimated];serve;copy_[k] 20
		web01;pvmlinux2-syms;hypercall_[k] 10
	EOF
	grep -F 'the processes and functions of 100 samples in domain 2 (web01) are estimates' errors
	expect_rows -d pvmlinux2-syms <<-EOF
		00000100 30 75.0000 copy
		00000101 9 30.0000
		00000102 21 70.0000
		00000200 10 25.0000 hypercall
		00000200 10 100.000
	EOF
	grep "processes and callers of 30 kernel samples .* own count is measured" errors
	run -1 grep 'functions of' errors
	[[ $(report --format=json | jq '[.profile.samples[] | select(.function_measured).count] | add') == 30 ]]
}

@test "tasks are selected after xenoprof's samples have been shared out" {
	for type in pv hvm; do
		{ xenoprof_script "$type" && guide_script; } | make_profile "$type"
		for word in process:nginx thread:worker cgroup:web pid:7,8; do
			expect_rows --by=function "session:$type" "$word" <<-EOF
				25 55.5556 serve
				20 44.4444 copy
			EOF
		done
		expect_rows "session:$type" pid:8 <<<'8 100.000 papps2-syms'
		expect_rows "session:$type" process:miner function:hash <<<'75 100.000 papps2-syms'
	done
}

@test "a guide with no processes estimates nothing of a PV guest" {
	{
		xenoprof_script pv
		printf '%s\n' 'event TIMER 1000000 ns guide=1' '5 user' '3 kernel:entry;kernel:copy' 'slice 1 2'
	} | make_profile
	expect_report --format=folded <<-EOF
		web01;papps2-syms;[papps2-syms] 100
		web01;pvmlinux2-syms;copy_[k] 30
		web01;pvmlinux2-syms;hypercall_[k] 10
	EOF
	run -1 grep estimate errors
}
