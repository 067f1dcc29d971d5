# SPDX-License-Identifier: GPL-3.0-or-later
# Known profiles for the tests of opreport, and the comparison of its whole output.

# make_profile [NAME] <SCRIPT: writes the current profile, or a saved one. make-profile.c gives
# the script's grammar.
make_profile() {
	"$TOP_BUILDDIR/tests/cli/make-profile" "$SESSION"
	[[ -z ${1-} ]] || mv "$SESSION/samples/current" "$SESSION/samples/$1"
}

report() {
	opreport --session-dir="$SESSION" "$@"
}

# expect_report ARGUMENT... <EXPECTED: the whole of stdout, with each tab written as an arrow.
# Leaves stderr in the file "errors".
expect_report() {
	report "$@" >output 2>errors </dev/null || { cat errors && false; }
	diff -u - <(sed 's/\t/→/g' output)
}

# expect_rows ARGUMENT... <EXPECTED: the same with no header, and runs of spaces squeezed.
expect_rows() {
	report -n "$@" >output 2>errors </dev/null || { cat errors && false; }
	diff -u - <(sed -E 's/\t/→/g; s/ +/ /g; s/^ //' output)
}

# expect_refusal MESSAGE ARGUMENT...: exit status 1, no output, and MESSAGE on stderr.
expect_refusal() {
	local message=$1 status=0

	shift
	report "$@" >output 2>errors || status=$?
	cat errors
	((status == 1))
	[[ ! -s output ]]
	grep -qF -- "$message" errors
}

# linux_images [SEPARATE]: how the scripts for a machine without Xen begin.
linux_images() {
	cat <<-EOF
		setup separate=${1:-3}
		event CYCLES 100000 cycles
		domain 0 testhost native
		image app file path=/gone/bin/app
		image tool file path=/gone/bin/tool
		image lib file path=/gone/lib/libc.so
		image kernel kernel
	EOF
}

# linux_script [SEPARATE]: 200 samples in two programs, a library and the kernel.
linux_script() {
	linux_images "$@"
	cat <<-EOF
		60 app:main;app:hot@4 app=app cgroup=/web.slice/app.service
		20 app:main;app:hot@8 app=app cgroup=/web.slice/app.service
		16 app:main;app:cold app=app cgroup=/web.slice/app.service
		44 app:main;app:hot@12;lib:copy app=app cgroup=/web.slice/app.service
		20 app:main;lib:read;kernel:sys_read app=app cgroup=/web.slice/app.service
		slice 1000 1010
		30 tool:work app=tool cgroup=/batch.slice/tool.service
		10 tool:work;lib:copy app=tool cgroup=/batch.slice/tool.service
		slice 1010 1020
	EOF
}

# 200 timer samples in dom0 and two guests. A third guest is idle.
xen_script() {
	cat <<-EOF
		event TIMER 1000000 ns
		domain 0 Domain-0 pv cpu-ms=1500
		image qemu file path=/gone/bin/qemu
		image kernel kernel
		image xen xen
		domain 5 idle pv cpu-ms=2
		domain 2 web01 hvm cpu-ms=3000 paused-ms=12
		image kernel2 kernel
		image xen2 xen
		image user2 guest-user
		image modules2 guest-modules
		domain 3 db pv cpu-ms=500 paused-ms=3
		image kernel3 kernel
		domain 0 Domain-0 pv
		15 qemu:emulate app=qemu serves=2
		25 kernel:netback comm=vif2.0-q0-guest serves=2
		6 kernel:blkback comm=3.xvda-0 serves=3
		4 xen:schedule
		note blind-spot 0 perf%20misses%20Xen
		event TIMER 1000000 ns user=0
		source xen-timer
		domain 2 web01 hvm
		66 kernel2:serve
		12 xen2:vmexit
		39 user2
		3 modules2
		tally idle 80
		domain 3 db pv
		30 kernel3:query
		note blind-spot 0 the%20timer%20misses%20traps
		slice 1000 1010
	EOF
}
