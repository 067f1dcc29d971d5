// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The reading end of a perf ring. Positions count bytes since it was made, and never wrap.
 *
 * While the reader is held up, another thread may rescue the unread bytes: it moves them to the
 * reserve, a larger ring in plain memory with the same positions, and gives their room back to the
 * writer. The reader takes no lock for a record. It copies the record and then checks that it has
 * not been moved meanwhile, in which case the copy may be torn and it copies from the reserve.
 */
#pragma once

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define OP_PERF_MAX_RECORD 65536

struct op_perf_ring {
	struct perf_event_mmap_page *control; /* NULL if there is no ring */
	const uint8_t *data;
	uint64_t size;	       /* a power of two */
	uint64_t reserve_size; /* another, and no smaller; or 0 if it is never rescued */
	uint64_t tail;	       /* the reader's: others learn of it in op_perf_ring_release() */
	uint64_t head;	       /* the writer's, when the reader last looked */

	/* These change only under the lock, as does the tail that the writer knows. */
	uint64_t released;	/* the tail at the last release */
	_Atomic uint64_t moved; /* the bytes from @released up to here are in the reserve */
	uint8_t *reserve;	/* NULL while it has no bytes */
	uint64_t most_used;	/* of the ring, since the last release */
	/* The stretch in which the ring was left to fill, for want of room in the reserve. */
	_Atomic uint64_t jam_start, jam_end;
	pthread_mutex_t lock;
};

/* Maps @size bytes for the event @fd. False with errno set on failure. */
bool op_perf_ring_map(struct op_perf_ring *ring, int fd, size_t size, uint64_t reserve_size);
void op_perf_ring_unmap(struct op_perf_ring *ring);

/* How far the writer has come. */
static inline uint64_t op_perf_ring_written(const struct op_perf_ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Whether the tail is in the reserve. If not, an earlier copy from the ring is whole. */
static inline bool op_perf_ring_was_moved(const struct op_perf_ring *ring)
{
	atomic_thread_fence(memory_order_acquire);
	return ring->tail < atomic_load_explicit(&ring->moved, memory_order_acquire);
}

/* Copies the aligned word at @offset in the record at the tail. One word never wraps. */
static inline void op_perf_ring_word(const struct op_perf_ring *ring, size_t offset, void *ret)
{
	const uint64_t position = ring->tail + offset;

	memcpy(ret, ring->data + (position & (ring->size - 1)), sizeof(uint64_t));
	if (op_perf_ring_was_moved(ring))
		memcpy(ret, ring->reserve + (position & (ring->reserve_size - 1)),
		       sizeof(uint64_t));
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

	if (ring->tail % sizeof(uint64_t) || unread > ring->size + ring->reserve_size)
		return false;
	op_perf_ring_word(ring, 0, ret);
	return ret->size && ret->size % sizeof(uint64_t) == 0 && ret->size <= unread &&
	       ret->size <= ring->size;
}

/* The record of @size bytes at the tail, in place or in @scratch. It lasts until the release. */
const void *op_perf_ring_bytes(const struct op_perf_ring *ring, size_t size, void *scratch);

/* Gives back the room of what was read. Returns the writer's least room since the last call. */
uint64_t op_perf_ring_release(struct op_perf_ring *ring);

/* For any thread: if the ring is half full and the reserve has room, empties it into that. */
void op_perf_ring_rescue(struct op_perf_ring *ring);

/* Whether a loss that is found at the tail came of a full reserve, and not of a small ring. */
static inline bool op_perf_ring_was_jammed(const struct op_perf_ring *ring)
{
	return ring->tail < ring->jam_end && ring->tail >= ring->jam_start;
}
