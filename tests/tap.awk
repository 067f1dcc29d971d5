# SPDX-License-Identifier: GPL-3.0-or-later
# Turns one test's TAP into a PASS, FAIL or SKIP line a case, on stdout and in the file `cases`.
# A test that ends early, or exits non-zero with no failed case, counts as one more failure.

function record(verdict, text) {
	print verdict ": " name ": " text
	print verdict ": " name ": " text >cases
	fflush()
	failing = verdict == "FAIL"
	failed += failing
}

/^1\.\.[0-9]+/ { planned += substr($1, 4); next }

/^(not )?ok [0-9]+/ {
	seen++
	text = $0
	sub(/^(not )?ok [0-9]+ (- )?/, "", text)
	if (text ~ /^# SKIP /) {
		# cmocka takes no reason for a skip: a test prints it just before.
		sub(/^# SKIP /, "", text)
		record("SKIP", text " # skip " last)
	} else if ($1 == "not") {
		record("FAIL", text)
		printf "%s", other
	} else {
		record(text ~ / # skip/ ? "SKIP" : "PASS", text)
	}
	other = last = ""
	next
}

/^# exit status [0-9]+$/ { status = $4; next }
/^#/ && failing { print "    " $0; next }
/./ { other = other "    " $0 "\n"; last = $0 }

END {
	if (!seen || seen != planned || (status && !failed)) {
		record("FAIL", sprintf("ran %d of %d cases, exit status %d", seen, planned, status))
		printf "%s", other
	}
}
