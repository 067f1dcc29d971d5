// SPDX-License-Identifier: GPL-3.0-or-later
/* A library that runs without being linked: ENTER calls WORK, and both need nothing else. */
__attribute__((noinline)) static void WORK(void)
{
	for (volatile int round = 0; round < 1000000; round++)
		continue;
}

void ENTER(void);

void ENTER(void)
{
	WORK();
}
