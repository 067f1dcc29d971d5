// SPDX-License-Identifier: GPL-3.0-or-later
/* Functions with the same code, for a linker or a compiler to fold. It is C and C++. */
#ifndef SCOPE
#define SCOPE
#endif

volatile int counter;

#define TWIN(name)                                           \
	SCOPE __attribute__((noinline)) void name(void)      \
	{                                                    \
		for (counter = 0; counter < 1000; counter++) \
			;                                    \
	}

TWIN(rare)
TWIN(really_hot)
#ifdef MANY
TWIN(twin3)
TWIN(twin4)
TWIN(twin5)
TWIN(twin6)
#endif

#ifdef __cplusplus
struct shape {
	shape();
};

shape::shape()
{
	counter = 7;
}
#endif

int main(void)
{
	rare();
	really_hot();
	return 0;
}
