// SPDX-License-Identifier: GPL-3.0-or-later
/* Empties xenoprof's rings into a batch, and the batch into a sink. Makes no call to Xen. */
#pragma once

#include "daemon/source/record.h"
#include "daemon/source/xenoprof/program.h"

/* One vCPU's ring, which Xen may be writing from any CPU. */
struct op_ring {
	void *memory; /* aligned to 8 bytes */
	size_t size;
	uint32_t domain; /* as records name it */
	uint32_t vcpu;
	bool is_hvm;	     /* or PVH */
	bool under_shim;     /* it is known to run a PV guest under the shim */
	bool stale;	     /* Xen logs the wrong address when the guest itself was running */
	bool kernel_callers; /* the domain's kernel keeps frame pointers */

	uint64_t lost;	 /* Xen's count when last read; it is never reset */
	bool expects_ip; /* the last entry read opened a sample */
};

struct op_batch_sample {
	uint32_t domain, vcpu;
	uint32_t depth; /* how many of the batch's addresses are its own */
	uint8_t mode, counter, flags;
};

/* A zeroed batch is empty. */
struct op_batch {
	OP_VEC(struct op_batch_sample) samples;
	OP_VEC(uint64_t) addresses;
	OP_VEC(struct op_raw_tally) tallies;
	uint64_t since_ns, until_ns; /* all of it was sampled between these */
};

/* How many entries a ring of @size bytes has. */
uint32_t op_ring_capacity(size_t size);

/* Call once before reading, to pass over the entries and losses of earlier runs. */
void op_ring_begin(struct op_ring *ring);

/* @callgraph is the depth that Xen was given. False when out of memory. */
op_must_check bool op_ring_read(struct op_ring *ring, unsigned callgraph, struct op_batch *batch);

/* Leaves @batch empty. */
op_must_check struct op_error *op_batch_hand_over(struct op_batch *batch,
						  const struct op_program *program,
						  const struct op_sink *sink);
void op_batch_free(struct op_batch *batch);
