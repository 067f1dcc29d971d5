// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Has a PLT stub for each of five functions, and is never run. Taking the address of the last two
 * puts their stubs into .plt.got, with the linkers that have one. -DLIBRARY defines them instead.
 */
#ifdef LIBRARY
#define IMPORT(name)    \
	void name(void) \
	{               \
	}
#else
#define IMPORT(name)           \
	void name(void);       \
	void call_##name(void) \
	{                      \
		name();        \
	}
#endif

IMPORT(alpha)
IMPORT(beta)
IMPORT(gamma)
IMPORT(delta)
IMPORT(omega)

#if !defined(LIBRARY) && defined(__PIC__)
void (*choose(int which))(void)
{
	return which ? delta : omega;
}
#endif
