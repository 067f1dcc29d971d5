// SPDX-License-Identifier: GPL-3.0-or-later
/* The reading end of a perf ring. Positions count bytes since it was made, and never wrap. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define OP_PERF_MAX_RECORD 65536

struct op_perf_ring {
	struct perf_event_mmap_page *control; /* NULL if there is no ring */
	const uint8_t *data;
	uint64_t size;	   /* a power of two */
	uint64_t tail;	   /* ours: the writer learns of it in op_perf_ring_release() */
	uint64_t head;	   /* the writer's, when we last looked */
	uint64_t released; /* the tail as the writer knows it */
};

/* Maps @size bytes for the event @fd. False with errno set on failure. */
bool op_perf_ring_map(struct op_perf_ring *ring, int fd, size_t size);
void op_perf_ring_unmap(struct op_perf_ring *ring);

/* How far the writer has come. */
static inline uint64_t op_perf_ring_written(const struct op_perf_ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Copies the aligned word at @offset from the tail. One word never wraps. */
static inline void op_perf_ring_word(const struct op_perf_ring *ring, size_t offset, void *ret)
{
	memcpy(ret, ring->data + ((ring->tail + offset) & (ring->size - 1)), sizeof(uint64_t));
}

/* With many rings taking turns, the CPU cannot guess by itself what will be read next. */
static inline void op_perf_ring_prefetch(const struct op_perf_ring *ring)
{
	for (size_t ahead = 64; ahead <= 256; ahead += 64)
		__builtin_prefetch(ring->data + ((ring->tail + ahead) & (ring->size - 1)));
}

/* The header at the tail of a ring that is not empty. False if no record can have it. */
static inline bool op_perf_ring_header(const struct op_perf_ring *ring,
				       struct perf_event_header *ret)
{
	uint64_t unread = ring->head - ring->tail;

	if (ring->tail % sizeof(uint64_t) || unread > ring->size)
		return false;
	op_perf_ring_word(ring, 0, ret);
	return ret->size && ret->size % sizeof(uint64_t) == 0 && ret->size <= unread;
}

/* The @size bytes at the tail: in place, or joined in @scratch if they wrap. */
static inline const void *op_perf_ring_bytes(const struct op_perf_ring *ring, size_t size,
					     void *scratch)
{
	size_t at = ring->tail & (ring->size - 1), first = ring->size - at;

	if (size <= first)
		return ring->data + at;
	memcpy(scratch, ring->data + at, first);
	memcpy((uint8_t *)scratch + first, ring->data, size - first);
	return scratch;
}

/* Gives what was read back to the writer. Returns the least room that it had since the last call.
 */
uint64_t op_perf_ring_release(struct op_perf_ring *ring);
