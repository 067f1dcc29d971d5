// SPDX-License-Identifier: GPL-3.0-or-later
/* layers MILLISECONDS: main calls outer and side, outer calls inner, and those two inline spin. */
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline))

static inline __attribute__((always_inline)) void spin(int rounds)
{
	for (volatile int i = 0; i < rounds; i++)
		;
}

KEEP static void inner(void)
{
	spin(600000);
}

KEEP static void outer(void)
{
	inner();
	spin(300000);
}

KEEP static void side(void)
{
	/* Time in libc too, so that a report always has a column of images. */
	for (int i = 0; i < 50000; i++)
		random();
}

int main(int argc, char **argv)
{
	clock_t end = (argc > 1 ? strtol(argv[1], NULL, 10) : 0) * (CLOCKS_PER_SEC / 1000);

	while (clock() < end) {
		outer();
		side();
	}
	return 0;
}
