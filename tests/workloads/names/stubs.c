// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Spins in a PLT stub on x86: that of labs(), or with -DINDIRECT of an indirect function of its
 * own. -DTAKE_ADDRESS makes the linker put the stub into .plt.got.
 *
 * Some CPUs never take an interrupt in a stub that is merely called often, so its slot in the GOT
 * is pointed back at it. Link with -z norelro.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#ifdef INDIRECT
static long chosen(long number)
{
	return number;
}

static long (*choose(void))(long)
{
	return chosen;
}

long indirect(long number) __attribute__((ifunc("choose")));
#define CALLEE indirect
#define CALLEE_NAME "indirect"
#define TARGET ((uintptr_t)chosen)
#else
#define CALLEE labs
#define CALLEE_NAME "labs"
#define TARGET ((uintptr_t)dlsym(RTLD_NEXT, "labs"))
#endif

/* Never run: the linker writes the way to the stub into this call. */
__asm__(".pushsection .text\nsome_call: call " CALLEE_NAME "@PLT\n.popsection");
extern const char some_call[] __attribute__((visibility("hidden")));

/* The GOT lies between these two, which the linker defines. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern const uintptr_t __init_array_start[], edata[];

static void leave(int signal)
{
	(void)signal;
	_exit(0);
}

int main(void)
{
	const struct itimerval quarter_second = { .it_value.tv_usec = 250000 };
	uintptr_t target = TARGET;
	int32_t distance;
	long sum = CALLEE(1); /* binds it */

#ifdef TAKE_ADDRESS
	long (*volatile pointer)(long) = CALLEE;

	sum += pointer(1);
#endif
	memcpy(&distance, some_call + 1, sizeof(distance));
	for (volatile uintptr_t *word = (uintptr_t *)__init_array_start; word < edata; word++)
		if (*word == target)
			*word = (uintptr_t)some_call + 1 + sizeof(distance) + distance;
	signal(SIGVTALRM, leave);
	setitimer(ITIMER_VIRTUAL, &quarter_second, NULL);
	return (int)CALLEE(sum);
}
