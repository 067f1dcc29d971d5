// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Works until it is killed: in three functions in the ratio 60:30:10, and a little in the vDSO and
 * the kernel. Built with -DLIBRARY it is only the second function.
 */
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

/* One chain of dependent steps, so that a turn costs the same wherever the loop lies. */
#define BURNER(name)                                                                   \
	__attribute__((noinline, aligned(64))) unsigned long name(unsigned long turns) \
	{                                                                              \
		unsigned long value = turns;                                           \
		while (turns--)                                                        \
			value = value * value + turns;                                 \
		return value;                                                          \
	}

#ifdef LIBRARY
BURNER(warm30)
#else
unsigned long warm30(unsigned long turns);
BURNER(hot60)
BURNER(cold10)

int main(void)
{
	volatile unsigned long sink = 0;
	unsigned char noise[16384];

	/* Rounds of random length cannot fall into step with the timer. */
	while (getrandom(noise, sizeof(noise), 0) > 0) {
		unsigned long turns = 20000 + 200UL * noise[0];

		sink = hot60(6 * turns);
		sink = warm30(3 * turns);
		sink = cold10(turns);
		for (int i = 0; i < 10000; i++)
			sink = time(NULL);
	}
	return sink != 0;
}
#endif
