// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * All its time goes to the function that -DWORK names, for argv[1] seconds or for ever. It is a
 * program, and with -shared a library.
 */
#include <stdlib.h>

#include "tests/workloads/spend.h"

#ifndef WORK
#define WORK work
#endif

__attribute__((noinline)) void WORK(double seconds)
{
	spend(seconds);
}

int main(int argc, char **argv)
{
	WORK(argc > 1 ? strtod(argv[1], NULL) : FOR_EVER);
	return 0;
}
