// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/perf/ring.h"

#include <sys/mman.h>
#include <unistd.h>

bool op_perf_ring_map(struct op_perf_ring *ring, int fd, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);
	/* Writable, which tells the kernel to respect our tail and not to overwrite. */
	void *area = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (area == MAP_FAILED)
		return false;
	*ring = (struct op_perf_ring){ .control = area,
				       .data = (uint8_t *)area + page,
				       .size = size };
	return true;
}

void op_perf_ring_unmap(struct op_perf_ring *ring)
{
	if (ring->control)
		munmap(ring->control, sysconf(_SC_PAGESIZE) + ring->size);
	*ring = (struct op_perf_ring){ 0 };
}

uint64_t op_perf_ring_release(struct op_perf_ring *ring)
{
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);

	uint64_t used = op_perf_ring_written(ring) - ring->released;

	ring->released = ring->tail;
	return used < ring->size ? ring->size - used : 0;
}
