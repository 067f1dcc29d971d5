// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/map_guard.h"

#include <stdint.h>
#include <sys/mman.h>

typedef void handler(int number, siginfo_t *info, void *context);

static void install(handler *function, struct sigaction *ret_before)
{
	sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = function, .sa_flags = SA_SIGINFO },
		  ret_before);
}

/* The access is repeated on return. Any other SIGBUS ends the program, as it would have. */
static void give_zeros(int number, siginfo_t *info, void *context)
{
	const size_t size = getpagesize();
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % size;

	(void)context;
	if (info->si_code == BUS_ADRERR &&
	    mmap(page, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) != MAP_FAILED)
		return;
	signal(number, SIG_DFL);
	raise(number);
}

/* Which of the two handlers is installed is the guard's only state. */
static void trip(int number, siginfo_t *info, void *context)
{
	install(give_zeros, NULL);
	give_zeros(number, info, context);
}

struct op_map_guard op_map_guard_begin(void)
{
	struct op_map_guard guard;
	sigset_t bus;

	install(trip, &guard.before);
	/* A fault kills if its signal is blocked, and a parent may have left it so. */
	sigemptyset(&bus);
	sigaddset(&bus, SIGBUS);
	pthread_sigmask(SIG_UNBLOCK, &bus, &guard.mask_before);
	return guard;
}

void op_map_guard_end(struct op_map_guard *guard)
{
	pthread_sigmask(SIG_SETMASK, &guard->mask_before, NULL);
	sigaction(SIGBUS, &guard->before, NULL);
}

bool op_map_guard_has_tripped(void)
{
	struct sigaction now;

	return !sigaction(SIGBUS, NULL, &now) && now.sa_sigaction == give_zeros;
}
