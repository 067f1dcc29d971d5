#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# An OProfile recording of a JVM has its code, names and lines in PID.jo.

load common
load names

setup() {
	local folder

	common_setup
	folder="$SESSION/samples/current/{root}/bin/java/{dep}/{anon:anon}"
	require_x86_64
	build_workload old-samples.c old-samples
	./old-samples "$folder/7.0x10000.0x30000/CPU_CLK_UNHALTED.100000.0.all.all.all" \
		3=30 4=20 15=15 16=5 $((0x10000))=18 $((0x10010))=12
	as -o java.o "$NAMES/java.s"
	objcopy --change-section-address .text.0=0x10000 --change-section-address .text.1=0x20000 \
		--remove-section=.text java.o "$folder/7.jo"
}

@test "old Java: methods are named as in Java" {
	expect_rows -l <<-'EOF'
		70 70.0000 7.jo void app.Work.run(int)
		30 30.0000 7.jo long app.Work.sum(long[], java.lang.String)~1
	EOF
	report -l -D none | grep -F ' Lapp/Work;run(I)V'
}

@test "old Java: each address has its line, unless two methods have lain there" {
	report -n -d -g 2>errors | awk '/^ / { print $1, $2, $4 }' | diff -u - <(
		cat <<-'EOF'
			00010003 30 Work.java:119
			00010004 20 Work.java:121
			0001000f 15 Work.java:21
			00010010 5 List.java:500
			00020000 18 Work.java:30
			00020010 12 (no
		EOF
	)
	diff /dev/null errors
}

@test "old Java: the code is disassembled" {
	opannotate --session-dir="$SESSION" --assembly | grep -E '^ +30 +30\.0000 *: +10003:.*nop'
}
