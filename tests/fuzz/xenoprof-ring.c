// SPDX-License-Identifier: GPL-3.0-or-later
/* The input is a ring's memory. It is read with and without call graphs. */
#include "daemon/source/xenoprof/ring.h"
#include "tests/fuzz/harness/fuzz.h"

static struct op_error *check_record(void *arg, const struct op_record *record)
{
	const struct op_program *program = arg;
	const struct op_chain *chain = &record->sample.chains[0];

	if (record->type == OP_RECORD_SAMPLE) {
		FUZZ_CHECK(record->sample.event == &program->events[0] &&
			   chain->mode < OP_NR_MODES);
		FUZZ_CHECK(chain->depth >= 1 && chain->depth <= program->callgraph + 1);
		FUZZ_CHECK(chain->depth == 1 || chain->addresses[chain->depth - 1]);
	}
	return NULL;
}

static void read_ring(const uint8_t *data, size_t size, unsigned callgraph)
{
	struct op_program program = { .events = { { .kernel = true, .user = true } },
				      .nr_events = 1,
				      .event_of = { 0, OP_NONE },
				      .callgraph = callgraph };
	op_cleanup(op_batch_free) struct op_batch batch = { 0 };
	op_autofree void *memory = malloc(size + !size);
	struct op_ring ring = { memory, size, OP_LOCAL_DOMAIN, .kernel_callers = true };

	FUZZ_CHECK(memory);
	memcpy(memory, data, size);
	FUZZ_CHECK(op_ring_read(&ring, callgraph, &batch));
	FUZZ_CHECK(batch.addresses.count <= op_ring_capacity(size));
	FUZZ_CHECK(!op_failed(
		op_batch_hand_over(&batch, &program, &(struct op_sink){ check_record, &program })));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_ring(data, size, 0);
	read_ring(data, size, 3);
	return 0;
}
