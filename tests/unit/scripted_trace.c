// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/scripted_trace.h"

#define HEAD_SIZE (2 * sizeof(uint32_t))
#define LOSS_SIZE 28

struct scripted_trace traced; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

size_t encode_record(uint8_t to[static OP_MAX_TRACE_RECORD_SIZE], uint32_t event, uint64_t tsc,
		     const uint32_t *words, size_t count)
{
	const uint32_t head[] = { event | count << 28 | (uint32_t)(tsc != 0) << 31, HALVES(tsc) };
	const size_t head_size = tsc ? sizeof(head) : sizeof(*head);

	memcpy(to, head, head_size);
	if (count)
		memcpy(to + head_size, words, count * sizeof(*words));
	return head_size + count * sizeof(*words);
}

static uint32_t data_size(void)
{
	return traced.buffer_size - HEAD_SIZE;
}

/* The padding that a record of @size needs at @position, so as not to lie across the end. */
static uint32_t padding(uint32_t position, size_t size)
{
	uint32_t to_end = data_size() - position % data_size();

	return size > to_end ? to_end : 0;
}

static void append(uint32_t cpu, const uint8_t *bytes, size_t size)
{
	uint32_t *positions = positions_of(cpu);
	uint8_t *data = (uint8_t *)positions + HEAD_SIZE, filler[OP_MAX_TRACE_RECORD_SIZE];
	const uint32_t gap = padding(positions[1], size), zeros[7] = { 0 };

	if (gap) {
		bool needs_time = gap > sizeof(uint32_t) + sizeof(zeros);

		append(cpu, filler,
		       encode_record(filler, TRACED_PADDING, needs_time, zeros,
				     gap / sizeof(uint32_t) - (needs_time ? 3 : 1)));
	}
	memcpy(data + positions[1] % data_size(), bytes, size);
	positions[1] = (positions[1] + size) % (2 * data_size());
}

void trace_words(uint32_t cpu, uint32_t event, uint64_t tsc, const uint32_t *words, size_t count)
{
	const uint32_t *positions = positions_of(cpu), running = traced.running[cpu];
	const uint32_t used = (positions[1] + 2 * data_size() - positions[0]) % (2 * data_size());
	uint8_t record[OP_MAX_TRACE_RECORD_SIZE], note[OP_MAX_TRACE_RECORD_SIZE];
	const size_t size = encode_record(record, event, tsc, words, count);
	uint32_t needed = traced.nr_lost[cpu] ? padding(positions[1], LOSS_SIZE) + LOSS_SIZE : 0;

	if ((event & ~0x300) == TRACED_STATE)
		traced.running[cpu] = words[0];
	needed += padding(positions[1] + needed, size) + size;
	if (!traced.is_on)
		return;
	if (needed > data_size() - used) {
		traced.nr_lost[cpu]++;
		return;
	}
	if (traced.nr_lost[cpu])
		append(cpu, note,
		       encode_record(
			       note, TRACED_LOSS, tsc ?: 1,
			       WORDS(traced.nr_lost[cpu], running << 16 | running >> 16, 0, 0)));
	traced.nr_lost[cpu] = 0;
	append(cpu, record, size);
}

struct op_error *op_xen_trace_open(struct op_xen_trace **ret)
{
	if (traced.is_taken)
		return op_error_new(OP_ERR_BUSY, "xentrace is running");

	op_cleanup(op_xen_trace_closep) struct op_xen_trace *trace = calloc(1, sizeof(*trace));

	OP_TRY_ALLOC(trace && op_vec_reserve(&trace->buffers, traced.nr_cpus));
	trace->fd = -1;
	trace->nr_cpus = traced.nr_cpus;
	trace->tsc_khz = TRACED_KHZ;
	trace->is_amd = traced.is_amd;
	for (uint32_t cpu = 0; cpu < traced.nr_cpus; cpu++) {
		void *memory = calloc(1, traced.buffer_size);

		OP_TRY_ALLOC(memory);
		trace->buffers.items[trace->buffers.count++] =
			(struct op_trace_buffer){ cpu, memory, traced.buffer_size };
	}
	*ret = traced.open = op_steal(trace);
	return NULL;
}

void op_xen_trace_close(struct op_xen_trace *shared)
{
	if (!shared)
		return;
	op_vec_each(buffer, &shared->buffers)
		free(buffer->memory);
	op_vec_free(&shared->buffers);
	free(shared);
	traced.open = NULL;
}

struct op_error *op_xen_trace_start(struct op_xen_trace *shared, uint32_t mask)
{
	(void)shared;
	traced.mask = mask;
	traced.is_on = true;
	return NULL;
}

struct op_error *op_xen_trace_stop(struct op_xen_trace *shared)
{
	(void)shared;
	traced.is_on = false;
	memset(traced.nr_lost, 0, sizeof(traced.nr_lost));
	return NULL;
}

struct op_error *op_xen_trace_mask(struct op_xen_trace *shared, uint32_t *ret)
{
	(void)shared;
	*ret = traced.mask;
	return NULL;
}

void op_xen_trace_acknowledge(struct op_xen_trace *shared)
{
	(void)shared;
}

bool op_xen_trace_caps_by_pausing(struct op_xen_trace *shared, uint32_t domain)
{
	(void)shared;
	(void)domain;
	return traced.caps_by_pausing;
}

struct op_error *op_xen_trace_recover(const struct op_notifier *notifier)
{
	(void)notifier;
	traced.recoveries++;
	return NULL;
}
