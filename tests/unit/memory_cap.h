// SPDX-License-Identifier: GPL-3.0-or-later
/* A cap on memory, under which a limit that is checked only after allocating fails its test. */
#pragma once

#include <sys/resource.h>

#include "tests/unit/unit.h"

#define MEMORY_ROOM (32u << 20) /* half of the largest chunk */

static inline int lift_memory_cap(void **state)
{
	struct rlimit limit;

	(void)state;
	if (getrlimit(RLIMIT_AS, &limit))
		return -1;
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(RLIMIT_AS, &limit);
}

/* Allows MEMORY_ROOM more than is in use, until lift_memory_cap() in the test's tear-down. */
static inline void cap_memory(void)
{
#ifdef __SANITIZE_ADDRESS__
	print_message("no memory cap: AddressSanitizer needs the address space\n");
#else
	op_autobuffer struct op_buffer pages = { 0 };
	struct rlimit limit;

	assert_ok(op_file_read(AT_FDCWD, "/proc/self/statm", 4096, &pages));
	assert_int_equal(getrlimit(RLIMIT_AS, &limit), 0);
	limit.rlim_cur = strtoull(op_buffer_text(&pages), NULL, 10) * getpagesize() + MEMORY_ROOM;
	assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);

	/* Volatile, or the compiler may drop the allocation. */
	void *volatile excess = malloc((size_t)2 * MEMORY_ROOM);
	bool capped = !excess;

	free(excess);
	assert_true(capped);
#endif
}
