// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A buffer begins with two positions, up to which it has been read and written. They count to twice
 * its size, so that a full one differs from an empty one. No record lies across its end.
 *
 * A vCPU is woken on one CPU and runs on another, so the buffers are merged by time. They cannot be
 * looked at all at once, and the one may be seen without the other. So each is looked at twice:
 * whatever led to a record of the first look is there by the second.
 */
#include "daemon/source/xentrace/rings.h"

enum {
	READ_POSITION,
	WRITE_POSITION,
	NR_POSITIONS
};

/* Xen drops a record unless there is room for it, and for the padding that may come before it. */
#define LEAST_ROOM (2 * OP_MAX_TRACE_RECORD_SIZE)

struct op_trace_reader {
	uint32_t cpu;
	uint32_t *positions;
	const uint8_t *data;
	uint32_t size;

	uint32_t at;	    /* the position of @next */
	uint32_t left;	    /* bytes from there, by the second look */
	uint32_t late;	    /* the last so many of those came after the first */
	uint32_t next_size; /* 0 if @next is the place from which records may be missing */
	struct op_trace_record next;
	uint64_t latest_tsc;
	bool is_full;	  /* and the follower is yet to be told */
	bool awaits_note; /* one lost record is counted ahead of Xen's note */
};

bool op_trace_rings_init(struct op_trace_rings *rings, const struct op_trace_buffer *buffers,
			 size_t count, bool is_amd)
{
	const size_t head_size = NR_POSITIONS * sizeof(uint32_t);

	*rings = (struct op_trace_rings){
		.is_amd = is_amd,
		.readers = calloc(count + 1, sizeof(*rings->readers)),
	};
	if (!rings->readers || !op_vec_reserve(&rings->heap, count))
		return false;
	for (size_t i = 0; i < count; i++)
		rings->readers[rings->nr_readers++] = (struct op_trace_reader){
			.cpu = buffers[i].cpu,
			.positions = buffers[i].memory,
			.data = (const uint8_t *)buffers[i].memory + head_size,
			.size = buffers[i].size - head_size,
		};
	return true;
}

void op_trace_rings_free(struct op_trace_rings *rings)
{
	free(op_steal(rings->readers));
	op_vec_free(&rings->heap);
}

static uint32_t load(const struct op_trace_reader *reader, int which)
{
	return __atomic_load_n(&reader->positions[which], __ATOMIC_ACQUIRE);
}

static void give_back(struct op_trace_reader *reader)
{
	__atomic_store_n(&reader->positions[READ_POSITION], reader->at, __ATOMIC_RELEASE);
}

/* How many bytes are unread. More than the size if the positions make no sense. */
static uint32_t look(const struct op_trace_reader *reader)
{
	const uint32_t end = load(reader, WRITE_POSITION), range = 2 * reader->size;

	if (reader->at >= range || end >= range)
		return UINT32_MAX;
	return end >= reader->at ? end - reader->at : range - (reader->at - end);
}

static void pass(struct op_trace_reader *reader, uint32_t size)
{
	reader->left -= size;
	reader->at += size;
	if (reader->at >= 2 * reader->size)
		reader->at -= 2 * reader->size;
}

static bool give_up(struct op_trace_rings *rings, struct op_trace_reader *reader,
		    struct op_follower *follower)
{
	rings->counts.malformed++;
	reader->at = load(reader, WRITE_POSITION);
	reader->left = reader->late = 0;
	return op_follower_lose(follower, reader->cpu);
}

/*
 * Hands over the records that need no order, up to the next one that does. Sets @ret_has_next if
 * there is one.
 */
static bool advance(struct op_trace_rings *rings, struct op_trace_reader *reader,
		    struct op_follower *follower, bool *ret_has_next)
{
	struct op_trace_record *next = &reader->next;

	*ret_has_next = true;
	while (reader->left) {
		uint32_t offset = reader->at - (reader->at >= reader->size ? reader->size : 0);
		uint32_t span = OP_MIN(reader->left, reader->size - offset);
		struct op_cursor bytes = op_cursor_of(reader->data + offset, span);

		if (!op_trace_read(&bytes, rings->is_amd, next)) {
			if (!give_up(rings, reader, follower))
				return false;
			break;
		}
		reader->next_size = span - bytes.left;
		reader->latest_tsc = next->tsc ?: reader->latest_tsc;
		if (next->kind >= OP_TRACE_STATE)
			return true;
		if (!op_follower_take(follower, reader->cpu, next))
			return false;
		rings->counts.records++;
		pass(reader, reader->next_size);
	}
	*next = (struct op_trace_record){ .tsc = reader->latest_tsc };
	reader->next_size = 0;
	*ret_has_next = reader->is_full;
	return true;
}

static bool take_next(struct op_trace_rings *rings, struct op_trace_reader *reader,
		      struct op_follower *follower)
{
	const struct op_trace_record *next = &reader->next;

	/* Xen tells of a loss only with the CPU's next record, and never once tracing is off. */
	if (!reader->next_size) {
		op_follower_doubt(follower);
		rings->counts.lost++;
		reader->is_full = false;
		reader->awaits_note = true;
		return true;
	}
	if (next->kind == OP_TRACE_LOSS)
		rings->counts.lost += next->nr_lost - (reader->awaits_note && next->nr_lost);
	reader->awaits_note = false;
	rings->counts.records++;
	pass(reader, reader->next_size);
	return op_follower_take(follower, reader->cpu, next);
}

/* Whether the drain cannot end before the reader's next record. */
static bool is_due(const struct op_trace_reader *reader)
{
	return reader->left > reader->late || reader->is_full;
}

static bool look_twice(struct op_trace_rings *rings, struct op_follower *follower)
{
	struct op_trace_reader *const end = rings->readers + rings->nr_readers;

	for (struct op_trace_reader *reader = rings->readers; reader < end; reader++) {
		reader->at = load(reader, READ_POSITION);
		reader->left = look(reader);
	}
	for (struct op_trace_reader *reader = rings->readers; reader < end; reader++) {
		uint32_t early = reader->left;

		reader->left = look(reader);
		reader->late = reader->left - early;
		if ((reader->left > reader->size || early > reader->left) &&
		    !give_up(rings, reader, follower))
			return false;
		reader->is_full = reader->left && reader->size - reader->left < LEAST_ROOM;
	}
	return true;
}

bool op_trace_rings_drain(struct op_trace_rings *rings, struct op_follower *follower)
{
	op_heap *heap = &rings->heap;
	size_t nr_due = 0;
	bool has_next;

	if (!look_twice(rings, follower))
		return false;
	heap->count = 0;
	for (size_t i = 0; i < rings->nr_readers; i++) {
		struct op_trace_reader *reader = &rings->readers[i];

		if (!advance(rings, reader, follower, &has_next))
			return false;
		if (has_next)
			heap->items[heap->count++] =
				(struct op_heap_item){ reader->next.tsc, reader };
		nr_due += is_due(reader);
	}
	op_heap_build(heap);
	while (nr_due && heap->count) {
		struct op_trace_reader *first = heap->items[0].stream;

		nr_due -= is_due(first);
		if (!take_next(rings, first, follower) ||
		    !advance(rings, first, follower, &has_next))
			return false;
		nr_due += is_due(first);
		if (has_next)
			op_heap_postpone(heap, first->next.tsc);
		else
			op_heap_pop(heap);
	}
	for (size_t i = 0; i < rings->nr_readers; i++)
		give_back(&rings->readers[i]);
	return true;
}

void op_trace_rings_discard(struct op_trace_rings *rings)
{
	for (size_t i = 0; i < rings->nr_readers; i++) {
		struct op_trace_reader *reader = &rings->readers[i];

		reader->at = load(reader, WRITE_POSITION);
		reader->awaits_note = false;
		give_back(reader);
	}
}
