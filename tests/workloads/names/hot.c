// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A tenth of a second in hot(), between two functions that never run. -DNAME='"..."' gives it any
 * symbol, -DSECTION='"..."' a section, and -DALIASES more names.
 */
#include <time.h>

#ifndef NAME
#define NAME "hot"
#endif
#ifndef SECTION
#define SECTION ".text"
#endif
#ifndef SCOPE
#define SCOPE static
#endif

int idle_before(int number)
{
	return number * 3;
}

SCOPE void hot(void) __asm__(NAME) __attribute__((noinline, section(SECTION)));

SCOPE void hot(void) /* the line of hot */
{
	for (volatile int i = 0; i < 1000000; i++) /* the line of the loop */
		;
}

#ifdef ALIASES
void __internal_name(void) __attribute__((alias(NAME)));
void public_name(void) __attribute__((weak, alias(NAME)));
#endif

int idle_after(int number)
{
	return number * 5;
}

#ifndef LIBRARY
int main(void)
#else
int run(void)
#endif
{
	while (clock() < CLOCKS_PER_SEC / 10)
		hot();
	return 0;
}
