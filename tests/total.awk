# SPDX-License-Identifier: GPL-3.0-or-later
# Adds up PASS, FAIL and SKIP lines, repeats those that need a look, and exits 1 on a failure.

{ count[$1]++ }
$1 != "PASS:" { notable = notable $0 "\n" }

END {
	printf "\n%s%d passed, %d failed, %d skipped\n", notable, count["PASS:"], count["FAIL:"], count["SKIP:"]
	exit count["FAIL:"] > 0
}
