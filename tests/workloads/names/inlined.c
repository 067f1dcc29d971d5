// SPDX-License-Identifier: GPL-3.0-or-later
/* All the time goes to a function of a header, inlined twice over. */
#include "tests/workloads/names/inlined.h"

#include <time.h>

static inline __attribute__((always_inline)) void middle(void)
{
	innermost();
}

__attribute__((noinline)) static void outer(void)
{ /* the line of outer */
	middle();
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 10)
		outer();
	return 0;
}
