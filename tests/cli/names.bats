#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Each kind of binary is built, recorded, and must get the right name.

load common
load names

@test "names: PIE, fixed-address and static programs" {
	for layout in -pie -no-pie -static; do
		build_workload names/hot.c app "$layout"
		record ./app
		expect_name app hot
	done
}

@test "names: lld, whose addresses are not offsets" {
	require_command ld.lld
	for layout in -pie -no-pie; do
		build_workload names/hot.c app -fuse-ld=lld "$layout"
		record ./app
		expect_name app hot
	done
}

@test "names: a second segment of code" {
	build_workload names/hot.c app -DSECTION='".far"' -Wl,--section-start=.far=0x900000
	[[ $(readelf -lW app | grep -c 'LOAD.*R E') -eq 2 ]]
	record ./app
	expect_name app hot
}

@test "names: a 32-bit program and its PLT" {
	require_x86_64
	build_workload names/hot.c app -m32
	./app || skip "this kernel runs no 32-bit programs"
	record ./app
	expect_name app hot
	for layout in -pie '-no-pie -fno-pie'; do
		# shellcheck disable=SC2086 # a list of flags
		expect_stub labs -m32 $layout
	done
	expect_stub indirect -m32 -DINDIRECT
}

@test "names: a library with a versioned symbol, with and without .symtab" {
	echo 'V1 { global: hot; run; local: *; };' >versions
	build_workload names/hot.c libhot.so -shared -fPIC -DLIBRARY -DSCOPE= -Wl,--version-script=versions
	build_workload names/caller.c app "$PWD/libhot.so"
	record ./app
	expect_name libhot.so hot
	strip libhot.so
	expect_name libhot.so hot
}

@test "names: a split debug file is found by link and by build-id, but only the right one" {
	build_workload names/hot.c app
	build_workload names/hot.c other -DNAME='"idle_impostor"'
	split_debug app
	split_debug other
	record ./app
	expect_name app hot

	mkdir .debug
	mv app.debug .debug
	cp other.debug app.debug
	expect_name app hot

	id=$(build_id_of app)
	mkdir -p "root/usr/lib/debug/.build-id/${id:0:2}"
	mv .debug/app.debug "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	expect_name app '(no symbols)'
	expect_name app hot --root=root
}

@test "names: without a build-id, a debug file is checked by its CRC" {
	build_workload names/hot.c app -Wl,--build-id=none
	build_workload names/hot.c other -Wl,--build-id=none -DNAME='"idle_impostor"'
	split_debug app
	record ./app
	expect_name app hot
	objcopy --only-keep-debug other app.debug
	expect_name app '(no symbols)'
}

@test "names: MiniDebugInfo" {
	build_workload names/hot.c app -rdynamic
	objcopy --only-keep-debug app mini
	strip --keep-symbol=hot mini
	xz mini
	strip app
	objcopy --add-section .gnu_debugdata=mini.xz app
	record ./app
	expect_name app hot
}

@test "names: MiniDebugInfo that is damaged or endless is a warning" {
	build_workload names/hot.c app -rdynamic -DSCOPE=
	strip app
	record ./app
	head -c 129M /dev/zero | xz -0 >endless
	head -c 100 endless >damaged
	cp app plain
	for kind in 'endless:needs over 128 MB' 'damaged:is damaged'; do
		objcopy --add-section ".gnu_debugdata=${kind%:*}" plain app
		expect_name app hot
		grep "gnu_debugdata of $PWD/app ${kind#*:}" errors
	done
}

@test "names: a symbol without a size reaches on only while none is stripped" {
	require_x86_64
	build_workload names/sizeless.s full -rdynamic
	cp full app
	record ./app
	expect_name app spinner
	strip --strip-debug app
	expect_name app spinner
	for how in --strip-all --discard-all; do
		strip "$how" -o app full
		expect_name app '(no symbols)'
	done
}

# link_twice FLAG...: "full" from full.o, and "app" with the same code from app.o and with $DROP.
link_twice() {
	gcc -o full full.o "$@"
	gcc -o app app.o "$@" ${DROP:+"$DROP"}
	SAMPLED=app sample_at full hidden 2
	expect_sampled '(no symbols)'
}

@test "names: a symbol without a size ends where the linker dropped local symbols" {
	build_workload names/nameless.c full.o -c -g0 -fno-toplevel-reorder \
		-fno-asynchronous-unwind-tables -fno-unwind-tables
	cp full.o app.o
	for linker in bfd gold lld mold; do
		require_command "ld.$linker"
		DROP=-Wl,-x link_twice "-fuse-ld=$linker"
	done
	DROP=-Wl,-x link_twice -static
}

@test "names: a symbol without a size ends where one object lost its local symbols" {
	build_workload names/nameless.c full.o -c -g0 -fno-toplevel-reorder -fasynchronous-unwind-tables
	strip --discard-all -o app.o full.o
	link_twice
	sample_at app sizeless 2
	expect_sampled_quietly sizeless
}

# expect_stub CALLEE FLAG...
expect_stub() {
	build_workload names/stubs.c app -fno-builtin -D_GNU_SOURCE -Wl,-z,norelro "${@:2}"
	record ./app
	expect_name app "$1@plt"
}

@test "names: stubs in .plt, .plt.sec and .plt.got" {
	require_x86_64
	expect_stub labs -fcf-protection=none
	expect_stub labs -fcf-protection -Wl,-z,ibtplt
	readelf -S app | grep -F .plt.sec
	expect_stub labs -DTAKE_ADDRESS
	objdump -d -j .plt.got app | grep labs@plt
}

@test "names: stubs of indirect functions, and of lld" {
	require_x86_64
	require_command ld.lld
	expect_stub indirect -DINDIRECT
	expect_stub indirect -DINDIRECT -static
	expect_stub indirect -DINDIRECT -fuse-ld=lld
	expect_stub labs -fuse-ld=lld
}

@test "names: of several aliases the public one, even if it is weak" {
	build_workload names/hot.c app -DALIASES
	record ./app
	expect_name app public_name
}

@test "names: C++ in each style, and its cold parts" {
	local string='std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >'
	local smart='shop::Basket<std::string>::weigh(std::vector<std::string> const&, bool)'

	build_workload names/templates.cc app -O2
	record ./app
	expect_name app "shop::Basket<$string >::weigh(std::vector<$string, std::allocator<$string > > const&, bool)"
	expect_name app "$smart" -D smart
	expect_name app "$(nm app | awk '/weigh/ && !/cold/ { print $3 }')" -D none
	record ./app rare
	expect_name app "$smart [clone .cold]" -D smart
}

@test "names: Rust in both manglings, and a name that is no mangling" {
	while read -r raw readable; do
		build_workload names/hot.c app "-DNAME=\"$raw\""
		record ./app </dev/null
		expect_name app "$readable"
	done <<-'EOF'
		_ZN4shop5weigh17h0123456789abcdefE shop::weigh
		_RNvCs1234_4shop5weigh shop::weigh
		_ZN4shop9 _ZN4shop9
	EOF
}

@test "names: a path with spaces, a newline, other scripts and invalid UTF-8" {
	local folder=$'a b\nщ\xff'

	mkdir "$folder"
	build_workload names/hot.c "$folder/app"
	(cd "$folder" && split_debug app)
	record "./$folder/app"
	expect_name '*/app' hot
	report -l -f | grep -F 'a b\x0aщ\xff/app'
}

@test "names: a file that was rebuilt gives none; the recorded build does, from anywhere" {
	for id in sha1 none; do
		build_workload names/hot.c app "-Wl,--build-id=$id"
		record ./app
		mkdir -p kept/deep "root$PWD"
		cp -p app kept/deep
		cp -p app "root$PWD"
		build_workload names/hot.c app "-Wl,--build-id=$id" -DNAME='"idle_impostor"'
		expect_name app '(no symbols)'
		grep -F "warning: no symbols for $PWD/app: $PWD/app is not the file that was recorded" errors
		expect_name app hot --image-path=nowhere,kept
		expect_name app hot --root=root
	done
}

@test "names: the captured copy of an altered twin does not name the original, archived or not" {
	build_workload names/hot.c app -Wl,--build-id -DNAME='"genuine"'
	LC_ALL=C sed s/genuine/altered/g app >twin
	make_profile <<-EOF
		event CYCLES 100000 cycles
		domain 0 testhost native
		image app file path=$PWD/app
		image twin file path=$PWD/twin flags=4
		70 app@$(address_of app genuine)
		30 twin@$(address_of app genuine)
		slice 1000 1010
	EOF
	copy=$SESSION/samples/current/binaries/$(build_id_of app)-$(stat -c %s app)
	mkdir -p "${copy%/*}"
	mv twin "$copy"
	expect_rows -l <<-EOF
		70 70.0000 app genuine
		30 30.0000 twin altered
	EOF
	oparchive --session-dir="$SESSION" -o ark
	cmp app "ark$PWD/app"

	# A file that has been stripped since is no longer what ran, and the copy serves.
	cp app "$copy"
	strip app
	report -l image:app | grep -w genuine

	rm app
	opreport -l -n archive:ark | diff output -
}

@test "names: a FIFO or garbage in a file's place is a warning" {
	build_workload names/hot.c app
	record ./app
	rm app
	expect_name app '(no symbols)'
	grep -Fx "warning: $PWD/app could not be found." errors
	mkfifo app
	expect_name app '(no symbols)'
	grep "warning: no symbols for $PWD/app" errors
	rm app
	echo garbage >app
	expect_name app '(no symbols)'
	grep "is not an ELF file" errors
}

@test "names: a vDSO's local function is named after the one export that jumps to it" {
	require_x86_64
	build_workload names/vdso.s vdso -shared -nostdlib
	make_profile <<-EOF
		event CYCLES 100000 cycles
		domain 0 testhost native
		image vdso vdso
		60 vdso@$(address_of vdso own_target 32)
		30 vdso@$(address_of vdso shared_target 4)
		10 vdso@$(address_of vdso own_target 33)
		slice 1000 1010
	EOF
	mkdir -p "$SESSION/samples/current/binaries"
	strip -o "$SESSION/samples/current/binaries/0.0.0-0" vdso
	expect_rows -l <<-EOF
		60 60.0000 __vdso_alone
		40 40.0000 (no symbols)
	EOF
}

@test "names: --debuginfod is asked only on request, and only for images with samples" {
	ldconfig -p | grep -q libdebuginfod.so.1 || skip "libdebuginfod is not installed"
	build_workload names/hot.c app
	split_debug app
	record ./app
	mkdir -p "server/buildid/$(build_id_of app)"
	mv app.debug "server/buildid/$(build_id_of app)/debuginfo"
	expect_refusal 'set DEBUGINFOD_URLS' -l --debuginfod

	export DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache
	expect_name app '(no symbols)'
	[[ ! -e cache ]]
	expect_name app hot --debuginfod
	[[ $(find cache -mindepth 1 -type d) == "cache/$(build_id_of app)" ]]
	mv app "server/buildid/$(build_id_of app)/executable"
	expect_name app hot --debuginfod
}

@test "names: --explain gives cause, places and remedy, largest first" {
	build_workload names/hot.c app -Wl,--build-id=0x0123456789
	offset=$(address_of app hot)
	strip app
	old_samples "$PWD/app" "$PWD/app" "$offset=30"
	cp app gone
	old_samples "$PWD/app" "$PWD/gone" "$offset=70"
	rm gone
	expect_report --explain <<-EOF
		100 of 100 samples (100.0 %) have no symbol.

		$PWD/gone
		  unnamed:  70 of its 70 samples, 70.0 % of all
		  cause:    the file could not be found
		  searched: $PWD/gone
		  remedy:   name a folder that holds the recorded build with --image-path, or its root with --root

		$PWD/app
		  unnamed:  30 of its 30 samples, 30.0 % of all
		  cause:    the file is stripped, and no debug file of the same build was found
		  searched: $PWD/app
		            /usr/lib/debug/.build-id/01/23456789.debug
		  remedy:   install its debug package, name the debug file's folder with --image-path, or try --debuginfod
	EOF
	report -l 2>&1 >/dev/null | grep 'have no symbol; opreport --explain'
}
