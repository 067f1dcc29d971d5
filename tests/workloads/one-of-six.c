// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * one-of-six [ROUNDS]: calls one of its six functions that often; 0, the default, is for ever.
 *
 * A build renames one function and makes it the busy one: -Dnever_runs_2=NAME -DBUSY=NAME. All
 * builds have the same layout, so a sample that is given to the wrong one is named never_runs_N.
 */
#include <stdlib.h>

#include "tests/workloads/apart.h"

#ifndef BUSY
#define BUSY never_runs_0
#endif

#define SPINNER(name)                                                    \
	KEPT_APART __attribute__((used)) static void name(void)          \
	{                                                                \
		for (volatile unsigned left = 1000000; left > 0; left--) \
			continue;                                        \
	}

SPINNER(never_runs_0)
SPINNER(never_runs_1)
SPINNER(never_runs_2)
SPINNER(never_runs_3)
SPINNER(never_runs_4)
SPINNER(never_runs_5)

int main(int argc, char **argv)
{
	unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;

	for (unsigned long done = 0; rounds == 0 || done < rounds; done++)
		BUSY();
	return 0;
}
