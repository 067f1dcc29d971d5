// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/xenoprof/ring.h"

#include "daemon/vmm/xen/shim.h"
#include "libutil/cursor.h"

/* The start of a ring. Entries of ENTRY_SIZE follow: an address, a mode byte and a counter byte. */
struct ring_header {
	uint32_t head, tail; /* Xen advances the one, and we the other */
	uint32_t capacity, vcpu;
	uint64_t logged[3]; /* by mode */
	uint64_t lost;
};

#define ENTRY_SIZE 16
#define OPENS_SAMPLE UINT64_MAX /* with call graphs; the sample and then its callers follow */
#define KERNEL_CODE_START UINT64_C(0xffffffff80000000)

struct reading {
	struct op_ring *ring;
	struct op_batch *batch;
	unsigned callgraph;
	bool takes_callers; /* for the batch's last sample */
	uint64_t malformed;
};

uint32_t op_ring_capacity(size_t size)
{
	return size < sizeof(struct ring_header) ? 0
						 : (size - sizeof(struct ring_header)) / ENTRY_SIZE;
}

void op_ring_begin(struct op_ring *ring)
{
	struct ring_header *header = ring->memory;

	ring->expects_ip = false;
	if (!op_ring_capacity(ring->size))
		return;
	__atomic_store_n(&header->tail, __atomic_load_n(&header->head, __ATOMIC_RELAXED),
			 __ATOMIC_RELEASE);
	ring->lost = __atomic_load_n(&header->lost, __ATOMIC_RELAXED);
}

static bool add_sample(struct reading *reading, uint64_t address, uint8_t mode, uint8_t counter)
{
	const struct op_ring *ring = reading->ring;
	struct op_batch_sample sample = { ring->domain, ring->vcpu, 1, mode, counter, 0 };

	reading->takes_callers = false;
	if (mode > OP_MODE_XEN) {
		reading->malformed++;
		return true;
	}
	if (ring->is_hvm && !ring->stale)
		sample.mode = op_shim_mode(mode, address);
	else if (ring->under_shim && mode != OP_MODE_XEN)
		sample.mode = OP_MODE_UNKNOWN;

	if (sample.mode == OP_MODE_UNKNOWN || (ring->under_shim && mode == OP_MODE_KERNEL))
		sample.flags = OP_SAMPLE_SHIM;
	else if (mode == OP_MODE_KERNEL && ring->stale)
		sample.flags = OP_SAMPLE_STALE;
	else if (mode == OP_MODE_KERNEL && reading->callgraph && !ring->kernel_callers)
		sample.flags = OP_SAMPLE_TRUNCATED;
	else
		reading->takes_callers = mode != OP_MODE_USER || ring->domain == OP_LOCAL_DOMAIN;
	return op_vec_reserve(&reading->batch->samples, reading->batch->samples.count + 1) &&
	       op_vec_push(&reading->batch->addresses, address) &&
	       op_vec_push(&reading->batch->samples, sample);
}

static bool add_caller(struct reading *reading, uint64_t address)
{
	/* Callers that Xen wrote after the last reading took their sample are left out. */
	if (!reading->takes_callers)
		return true;

	struct op_batch_sample *sample =
		&reading->batch->samples.items[reading->batch->samples.count - 1];

	/* Xen follows the chain for as long as it can read, into the caller's user space too. */
	if (!address || (sample->mode == OP_MODE_KERNEL && address < KERNEL_CODE_START)) {
		reading->takes_callers = false;
		return true;
	}
	if (!op_vec_push(&reading->batch->addresses, address))
		return false;
	if (sample->depth++ == reading->callgraph) {
		sample->flags |= OP_SAMPLE_TRUNCATED;
		reading->takes_callers = false;
	}
	return true;
}

static bool read_entry(struct reading *reading, struct op_cursor entry)
{
	uint64_t address = op_cursor_u64(&entry);
	uint8_t mode = op_cursor_u8(&entry), counter = op_cursor_u8(&entry);
	struct op_ring *ring = reading->ring;

	if (!reading->callgraph || ring->expects_ip) {
		ring->expects_ip = false;
		return add_sample(reading, address, mode, counter);
	}
	ring->expects_ip = address == OPENS_SAMPLE;
	return ring->expects_ip || add_caller(reading, address);
}

static bool add_loss(const struct reading *reading, enum op_outcome outcome, uint64_t count)
{
	struct op_raw_tally tally = { OP_SOURCE_XENOPROF, reading->ring->domain, outcome, count };

	return !count || op_vec_push(&reading->batch->tallies, tally);
}

bool op_ring_read(struct op_ring *ring, unsigned callgraph, struct op_batch *batch)
{
	struct ring_header *header = ring->memory;
	struct op_cursor entries =
		op_cursor_at(op_cursor_of(ring->memory, ring->size), sizeof(*header));
	struct reading reading = { ring, batch, callgraph, false, 0 };
	uint32_t capacity = op_ring_capacity(ring->size);

	if (!capacity)
		return true;

	uint32_t head = __atomic_load_n(&header->head, __ATOMIC_ACQUIRE);
	uint32_t tail = __atomic_load_n(&header->tail, __ATOMIC_RELAXED);
	uint64_t lost = __atomic_load_n(&header->lost, __ATOMIC_RELAXED) - ring->lost;

	ring->lost += lost;
	if (head >= capacity || tail >= capacity) {
		/* Xen would write no more to it. How much was in it is unknown. */
		__atomic_store_n(&header->head, 0, __ATOMIC_RELAXED);
		head = tail = 0;
		reading.malformed++;
	}
	for (; tail != head; tail = tail + 1 == capacity ? 0 : tail + 1)
		if (!read_entry(&reading, op_cursor_at(entries, (uint64_t)tail * ENTRY_SIZE)))
			return false;
	__atomic_store_n(&header->tail, tail, __ATOMIC_RELEASE);
	return add_loss(&reading, OP_LOST_OVERFLOW, lost) &&
	       add_loss(&reading, OP_LOST_MALFORMED, reading.malformed);
}

static struct op_error *hand_over_sample(const struct op_batch *batch,
					 const struct op_batch_sample *sample,
					 const uint64_t *addresses,
					 const struct op_program *program,
					 const struct op_sink *sink)
{
	uint32_t id = sample->counter < OP_XENOPROF_MAX_COUNTERS
			      ? program->event_of[sample->counter]
			      : OP_NONE;

	/* On AMD, Xen logs every counter that looks overflowed, enabled or not. */
	if (id == OP_NONE)
		return op_sink_tally(sink, OP_SOURCE_XENOPROF, sample->domain, OP_DISCARDED_COUNTER,
				     1);

	const struct op_event *event = &program->events[id];

	/* The hardware filters by ring, and a PV kernel runs in ring 3 as its users do. */
	if (!(sample->mode == OP_MODE_USER ? event->user : event->kernel))
		return op_sink_tally(sink, OP_SOURCE_XENOPROF, sample->domain, OP_DISCARDED_FILTER,
				     1);
	return op_sink_put(sink, &(struct op_record){
		.type = OP_RECORD_SAMPLE,
		.time_ns = batch->until_ns,
		.sample = {
			.source = OP_SOURCE_XENOPROF,
			.event = event,
			.domain = sample->domain,
			.cpu = sample->vcpu,
			.pid = OP_NONE,
			.tid = OP_NONE,
			.since_ns = batch->since_ns,
			.count = 1,
			.weight = event->count,
			.flags = sample->flags,
			.chains = { { sample->mode, sample->depth, addresses } },
			.nr_chains = 1,
		},
	});
}

struct op_error *op_batch_hand_over(struct op_batch *batch, const struct op_program *program,
				    const struct op_sink *sink)
{
	const uint64_t *addresses = batch->addresses.items;

	op_vec_each(sample, &batch->samples) {
		OP_TRY(hand_over_sample(batch, sample, addresses, program, sink));
		addresses += sample->depth;
	}
	op_vec_each(tally, &batch->tallies)
		OP_TRY(op_sink_tally(sink, tally->source, tally->domain, tally->outcome,
				     tally->count));
	batch->samples.count = batch->addresses.count = batch->tallies.count = 0;
	return NULL;
}

void op_batch_free(struct op_batch *batch)
{
	op_vec_free(&batch->samples);
	op_vec_free(&batch->addresses);
	op_vec_free(&batch->tallies);
}
