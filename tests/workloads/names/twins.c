// SPDX-License-Identifier: GPL-3.0-or-later
/* Functions with the same code, for a linker or a compiler to fold. It is C and C++. */
#ifndef SCOPE
#define SCOPE
#endif

#define TWIN(name)                                      \
	SCOPE __attribute__((noinline)) void name(void) \
	{                                               \
		for (volatile int i = 0; i < 1000; i++) \
			;                               \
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
	int sides;
};

shape::shape()
{
	sides = 3;
}
#endif

int main(void)
{
	rare();
	really_hot();
	return 0;
}
