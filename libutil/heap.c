// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE_SIZE (2 << 20)
#define LARGEST_HEAP_BLOCK (32 << 20) /* glibc allows no more */
#define ADVISED_SIZE (LARGEST_HEAP_BLOCK - HUGE_PAGE_SIZE)

void op_heap_prepare_for_batch(void)
{
#ifdef M_MMAP_THRESHOLD
	if (!mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK) ||
	    !mallopt(M_TRIM_THRESHOLD, 4 * LARGEST_HEAP_BLOCK))
		return;

	/* The advice stays with the addresses, which later blocks get. */
	char *room = malloc(ADVISED_SIZE);
	size_t skipped = -(uintptr_t)room % HUGE_PAGE_SIZE;

	if (room)
		madvise(room + skipped, ADVISED_SIZE - HUGE_PAGE_SIZE, MADV_HUGEPAGE);
	free(room);
#endif
}
