#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later
# Every command has a man page, and it lists the options that --help does.

load common

commands() {
	find "$TOP_BUILDDIR/bin" -type f -executable ! -name '*-helper' -printf '%f\n' | sort
}

options_in() { grep -oE -e '(^|[ ,])(--[a-z][a-z0-9-]*|-[^-, ])' | tr -d ', ' | sort -u; }

# The first column of popt's table.
help_options() {
	"$1" --help 2>&1 | grep -oE '^ {1,8}(-[^-](, --[a-z0-9-]+)?|--[a-z0-9-]+)' | options_in
}

# The tags of tagged paragraphs, where they begin with an option.
page_options() {
	grep -A1 -E '^\.T[PQ]' "$1" |
		sed -E 's/^\.[A-Z]+ *//; s/\\f[A-Z]|\\&|"//g; s/\\-/-/g' | grep '^-[^-]\|^--.' | options_in
}

@test "each command's man page and --help list the same options" {
	(($(commands | wc -l) >= 5))
	for command in $(commands); do
		diff -u --label "$command --help" --label "$command.1" <(help_options "$command") \
			<(page_options "$TOP_SRCDIR/doc/man/$command.1") || differs=yes
		help_options "$command" | grep -qx -e --version
	done
	[[ -z ${differs-} ]]
}

@test "the man pages format without warnings" {
	require_command groff
	for page in "$TOP_SRCDIR"/doc/man/*.1; do
		run -0 groff -man -Tutf8 -ww -z "$page"
		[[ -z $output ]] || { echo "$output" && false; }
	done
}
