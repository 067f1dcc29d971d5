# SPDX-License-Identifier: GPL-3.0-or-later
# shellcheck shell=sh
# What each system calls the things that domprof needs. bootstrap reads this file.

# Each row has a command, a header or a module of pkg-config, and then its package in Debian,
# Fedora and Red Hat, Alpine, SUSE and Arch. A dash stands where no package is known or needed.
build_table() {
	cat <<-END
		autoconf         autoconf       autoconf              autoconf      autoconf       autoconf
		automake         automake       automake              automake      automake       automake
		awk              -              gawk                  -             gawk           gawk
		cmp              -              diffutils             -             diffutils      diffutils
		cc               gcc            gcc                   gcc           gcc            gcc
		make             make           make                  make          make           make
		pkg-config       pkgconf        pkgconf-pkg-config    pkgconf       pkg-config     pkgconf
		stdio.h          libc6-dev      glibc-devel           musl-dev      glibc-devel    glibc
		linux/types.h    libc6-dev      kernel-headers        linux-headers glibc-devel    glibc
		dis-asm.h        binutils-dev   binutils-devel        binutils-dev  binutils-devel binutils
		demangle.h       libiberty-dev  binutils-devel        binutils-dev  binutils-devel binutils
		perfmon/pfmlib.h libpfm4-dev    libpfm-devel          -             libpfm-devel   libpfm
		libbpf.pc        libbpf-dev     libbpf-devel          libbpf-dev    libbpf-devel   libbpf
		libdw.pc         libdw-dev      elfutils-devel        elfutils-dev  libdw-devel    libelf
		libelf.pc        libelf-dev     elfutils-libelf-devel elfutils-dev  libelf-devel   libelf
		liblzma.pc       liblzma-dev    xz-devel              xz-dev        xz-devel       xz
		libxxhash.pc     libxxhash-dev  xxhash-devel          xxhash-dev    xxhash-devel   xxhash
		libzstd.pc       libzstd-dev    libzstd-devel         zstd-dev      libzstd-devel  zstd
		ncursesw.pc      libncurses-dev ncurses-devel         ncurses-dev   ncurses-devel  ncurses
		popt.pc          libpopt-dev    popt-devel            popt-dev      popt-devel     popt
		zlib.pc          zlib1g-dev     zlib-devel            zlib-dev      zlib-devel     zlib
	END
}

# The build can do without Xen's libraries. Red Hat and Arch do not package them.
xen_table() {
	[ "$(uname -m)" = x86_64 ] || return 0
	case $1 in
	rhel) echo xencontrol.pc - - - - - ;;
	*) echo xencontrol.pc libxen-dev xen-devel xen-dev xen-devel - ;;
	esac
}

# names_in SYSTEM: that system's packages for the rows on standard input.
names_in() {
	while read -r _ debian fedora alpine suse arch; do
		case $1 in
		debian*) echo "$debian" ;;
		fedora | rhel) echo "$fedora" ;;
		alpine) echo "$alpine" ;;
		suse) echo "$suse" ;;
		arch) echo "$arch" ;;
		esac
	done | sed '/^-$/d' | LC_ALL=C sort -u
}

# without_rivals SYSTEM: on Debian's older descendants, pkgconf would remove the user's pkg-config.
without_rivals() {
	if [ "$1" = debian ] && [ -z "$(not_installed pkg-config)" ]; then
		sed '/^pkg-config /d'
	else
		cat
	fi
}

# packages_of SYSTEM GROUP: only the group `build` has names outside Debian's family.
packages_of() {
	case $2 in
	build)
		{ build_table && xen_table "$1"; } | without_rivals "$1" | names_in "$1"
		[ "$1" != debian ] || if_offered libsframe-dev # It was part of binutils-dev.
		;;
	static)
		echo libbz2-dev
		;;
	test)
		echo bats libbz2-dev libcmocka-dev g++ git python3 procps xz-utils zstd
		echo groff-base strace                                              # man pages and faults
		echo busybox-static cpio kmod mtools qemu-system-x86 socat syslinux # the Xen rig
		echo bubblewrap debian-archive-keyring e2fsprogs                    # its systems and disk
		echo clang dwz libc6-dbg lld llvm mold musl-tools                   # names and lines
		echo build-essential debhelper mmdebstrap systemd                   # the package
		echo qemu-user                                                      # the aarch64 build
		echo curl openssl                                                   # domprof-push
		echo fonts-dejavu-core golang-go jq tmux                            # exports and optop
		release_test_packages "$1"
		node_packages
		;;
	lint)
		echo clang clang-format clang-tidy flake8 git mypy shellcheck
		node_packages
		;;
	postgres)
		echo postgresql # Debian starts a server along with it, so only CI installs it unasked.
		;;
	*)
		die "no group of packages is called '$2': choose from build, static, test, lint and postgres"
		;;
	esac
}

# What the tests need, and each release names in its own way or lacks.
release_test_packages() {
	case $1 in
	debian-12)
		echo bolt-16 chromium-headless-shell firefox-esr gcc-12-multilib libdebuginfod1
		;;
	debian-13)
		echo binutils-gold bolt-19 chromium-headless-shell firefox-esr gcc-14-multilib
		echo libdebuginfod1t64
		;;
	*)
		if_offered binutils-gold llvm-bolt chromium-headless-shell firefox-esr libdebuginfod1 \
			libdebuginfod1t64 "gcc-$(gcc -dumpversion 2>/dev/null)-multilib"
		;;
	esac
}

# Node's own packages include npm, and conflict with Debian's.
node_packages() { command -v npm >/dev/null || echo nodejs npm; }

# if_offered PACKAGE...: those that apt's lists have.
if_offered() {
	for package; do
		if LC_ALL=C apt-cache policy "$package" 2>/dev/null | grep -q 'Candidate: [0-9]'; then
			echo "$package"
		fi
	done
}

# not_installed PACKAGE...: those that dpkg has not installed.
not_installed() {
	installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' 2>/dev/null) || true
	for package; do
		echo "$installed" | grep -qxF "installed $package" || echo "$package"
	done
}
