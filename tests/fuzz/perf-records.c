// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * One byte of format flags and one of where the rings begin, so that records wrap; then the
 * contents of a side-band ring and of a sample ring, half each. With the flag 16 they are the two
 * rings of waits instead.
 */
#include "daemon/source/perf/merge.h"
#include "libutil/cursor.h"
#include "tests/fuzz/harness/fuzz.h"

#define RING_SIZE 1024

/* Reads all that a record points to, for the sanitizers to check. */
static struct op_error *inspect(void *arg, const struct op_record *record)
{
	const struct op_raw_sample *sample = &record->sample;
	uint64_t *sum = arg;

	if (record->type == OP_RECORD_MAP) {
		FUZZ_CHECK(record->map.start < record->map.end);
		*sum = op_hash_string(*sum, record->map.path);
	} else if (record->type == OP_RECORD_EXEC || record->type == OP_RECORD_COMM) {
		*sum = op_hash_string(*sum, record->task.comm);
	} else if (record->type == OP_RECORD_KERNEL_CODE) {
		*sum = op_hash_string(*sum, record->code.name);
	} else if (record->type == OP_RECORD_CGROUP) {
		*sum = op_hash_string(*sum, record->cgroup.path);
	} else if (record->type == OP_RECORD_SAMPLE) {
		const struct op_user_state *user = sample->user_state;

		FUZZ_CHECK(sample->event && sample->nr_chains - 1 < 2 && sample->chains[0].depth);
		for (uint32_t i = 0; i < sample->nr_chains; i++)
			*sum = op_hash_bytes(*sum, sample->chains[i].addresses,
					     sample->chains[i].depth * sizeof(uint64_t));
		if (user && user->mask)
			*sum += user->regs[__builtin_popcountll(user->mask) - 1];
		if (user)
			*sum = op_hash_bytes(*sum, user->stack, user->stack_size);
	}
	return NULL;
}

static void fill(struct op_perf_stream *stream, uint64_t start, struct op_cursor bytes)
{
	uint8_t *data = calloc(1, RING_SIZE);
	struct perf_event_mmap_page *control = calloc(1, sizeof(*control));

	FUZZ_CHECK(data && control);
	control->data_head = control->data_tail = start;
	while (bytes.left && control->data_head - start < RING_SIZE)
		data[control->data_head++ % RING_SIZE] = op_cursor_u8(&bytes);
	stream->ring = (struct op_perf_ring){ .control = control,
					      .data = data,
					      .size = RING_SIZE,
					      .tail = start,
					      .released = start };
	stream->max_record = RING_SIZE / 2;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_cursor in = op_cursor_of(data, size);
	uint8_t flags = op_cursor_u8(&in);
	uint64_t start = op_cursor_u8(&in) * sizeof(uint64_t), sum = 0;
	struct op_event event = { .count = 1 };
	struct op_perf_format format = {
		.sample_type = (flags & 1 ? PERF_SAMPLE_ID : 0) |
			       (flags & 2 ? PERF_SAMPLE_CALLCHAIN : 0) |
			       (flags & 4 ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0) |
			       (flags & 8 ? PERF_SAMPLE_CGROUP : 0),
		.regs_mask = flags & 16 ? 0x1c0 : 7, /* a stop needs bp, sp and ip */
		.max_stack = 8,
		.event = &event,
	};
	struct op_perf_stream streams[2] = { { .origin = { &format, .side_band = true } },
					     { .origin = { &format, .side_band = false } } };
	op_cleanup(op_waits_clear) struct op_waits waits = { .event = &event };
	op_autofree struct op_perf_merger *merger = calloc(1, sizeof(*merger));

	FUZZ_CHECK(merger && op_map_put(&format.events_by_id, 1, &event));
	if (flags & 16) {
		merger->waits = &waits;
		streams[0].origin.waits = OP_RING_OF_SWITCHES;
		streams[1].origin = (struct op_perf_origin){ &format, 0, true, OP_RING_OF_STACKS };
	}
	for (size_t i = 0; i < 2; i++) {
		fill(&streams[i], start, op_cursor_take(&in, in.left / (2 - i)));
		FUZZ_CHECK(op_vec_push(&merger->streams, &streams[i]));
	}
	op_perf_merger_mark(merger);
	FUZZ_CHECK(!op_perf_merger_drain(merger, &(struct op_sink){ inspect, &sum }));
	FUZZ_CHECK(!op_waits_settle(&waits, UINT64_MAX, &(struct op_sink){ inspect, &sum }));
	for (size_t i = 0; i < 2; i++) {
		FUZZ_CHECK(streams[i].ring.control->data_tail ==
			   streams[i].ring.control->data_head);
		free(streams[i].ring.control);
		free((void *)streams[i].ring.data);
	}
	op_perf_merger_free(merger);
	op_map_free(&format.events_by_id);
	return 0;
}
