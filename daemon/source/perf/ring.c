// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/perf/ring.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libutil/cleanup.h"

/* The kernel's record of a loss is shorter than this. */
#define LOSS_RECORD_ROOM 128

bool op_perf_ring_map(struct op_perf_ring *ring, int fd, size_t size, uint64_t reserve_size)
{
	size_t page = sysconf(_SC_PAGESIZE);
	/* Writable, which tells the kernel to respect our tail and not to overwrite. */
	void *area = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (area == MAP_FAILED)
		return false;
	*ring = (struct op_perf_ring){ .control = area,
				       .data = (uint8_t *)area + page,
				       .size = size,
				       .reserve_size = reserve_size,
				       .lock = PTHREAD_MUTEX_INITIALIZER };
	return true;
}

void op_perf_ring_unmap(struct op_perf_ring *ring)
{
	if (ring->control)
		munmap(ring->control, sysconf(_SC_PAGESIZE) + ring->size);
	free(ring->reserve);
	*ring = (struct op_perf_ring){ 0 };
}

static const void *bytes_at(const uint8_t *circle, uint64_t circle_size, uint64_t position,
			    size_t size, void *scratch)
{
	size_t at = position & (circle_size - 1), first = circle_size - at;

	if (size <= first)
		return circle + at;
	memcpy(scratch, circle + at, first);
	memcpy((uint8_t *)scratch + first, circle, size - first);
	return scratch;
}

const void *op_perf_ring_bytes(const struct op_perf_ring *ring, size_t size, void *scratch)
{
	if (!op_perf_ring_was_moved(ring)) {
		const void *bytes = bytes_at(ring->data, ring->size, ring->tail, size, scratch);

		if (!ring->reserve_size)
			return bytes;
		if (bytes != scratch)
			memcpy(scratch, bytes, size);
		if (!op_perf_ring_was_moved(ring))
			return scratch;
	}
	return bytes_at(ring->reserve, ring->reserve_size, ring->tail, size, scratch);
}

/* The tail as the writer knows it. */
static uint64_t given_back(const struct op_perf_ring *ring)
{
	const uint64_t moved = ring->moved;

	return OP_MAX(ring->released, moved);
}

/* The head is read last: the writer may fill the ring until it sees the new tail. */
static void give_back(struct op_perf_ring *ring, uint64_t old_tail)
{
	__atomic_store_n(&ring->control->data_tail, given_back(ring), __ATOMIC_RELEASE);

	const uint64_t used = op_perf_ring_written(ring) - old_tail;

	ring->most_used = OP_MAX(ring->most_used, used);
}

uint64_t op_perf_ring_release(struct op_perf_ring *ring)
{
	pthread_mutex_lock(&ring->lock);

	const uint64_t old_tail = given_back(ring);

	ring->released = ring->tail;
	give_back(ring, old_tail);
	if (ring->released >= ring->moved)
		free(op_steal(ring->reserve));

	const uint64_t room = ring->size - OP_MIN(ring->most_used, ring->size);

	ring->most_used = 0;
	pthread_mutex_unlock(&ring->lock);
	return room;
}

/* Only the pages that are written take memory. */
static bool make_room(struct op_perf_ring *ring, uint64_t head)
{
	if (head - ring->released > ring->reserve_size)
		return false;
	if (!ring->reserve)
		ring->reserve = malloc(ring->reserve_size);
	return ring->reserve;
}

/* It goes from one head to another, so no record is split between the ring and the reserve. */
static void move(struct op_perf_ring *ring, uint64_t from, uint64_t to)
{
	/* The reserve wraps only where the ring does. */
	for (uint64_t position = from, size; position < to; position += size) {
		const uint64_t at = position & (ring->size - 1);

		size = OP_MIN(to - position, ring->size - at);
		memcpy(ring->reserve + (position & (ring->reserve_size - 1)), ring->data + at,
		       size);
	}
	ring->moved = to;
	give_back(ring, from);
}

/* A jam that the reader has yet to pass is joined to the new one. */
static void note_jam(struct op_perf_ring *ring, uint64_t from)
{
	if (ring->released >= ring->jam_end)
		ring->jam_start = from;
	ring->jam_end = from + ring->size + LOSS_RECORD_ROOM;
}

void op_perf_ring_rescue(struct op_perf_ring *ring)
{
	pthread_mutex_lock(&ring->lock);

	const uint64_t from = given_back(ring), head = op_perf_ring_written(ring);

	if (ring->reserve_size && head - from >= ring->size / 2) {
		if (make_room(ring, head))
			move(ring, from, head);
		else
			note_jam(ring, from);
	}
	pthread_mutex_unlock(&ring->lock);
}
