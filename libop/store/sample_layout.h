// SPDX-License-Identifier: GPL-3.0-or-later
/* The order in which a slice's samples, threads and circumstances are stored. */
#pragma once

#include "libop/store/encoder.h"
#include "libop/store/splits.h"

/* How many samples ahead of the one in hand the CPU is asked to fetch. */
#define LEAD 12

/* These three hash as bytes, and hold positions as they are stored. */
struct op_program_row {
	uint32_t domain, application, comm, cgroup, serves;
};

struct op_thread_row {
	struct op_program_row program;
	uint32_t tgid, tid, name;
};

struct op_circumstance_row {
	uint32_t event, source, mode, flags, labels, cpu;
};

struct op_ranked_thread {
	struct op_thread_row thread;
	uint32_t id;	  /* its position before sorting */
	uint32_t program; /* the stored position of that */
	uint32_t place;	  /* among the program's threads */
	uint32_t first_second, last_second;
};

typedef OP_VEC(struct op_part) op_parts;

struct op_sample_layout {
	const struct op_slice *slice;
	OP_VEC(struct op_ranked_thread) threads; /* by program, then by pid */
	OP_VEC(uint32_t) nr_threads;		 /* by program */
	OP_VEC(struct op_circumstance_row) circumstances;
	struct op_index thread_index, circumstance_index;
	uint32_t *stack, *thread, *circumstance; /* by sample, as they are stored */
	uint32_t *order;			 /* the samples, as they are stored */
};

/* @layout has the slice of @encoder, and is otherwise zeroed. Free it even after a failure. */
op_must_check struct op_error *op_sample_layout_make(struct op_sample_layout *layout,
						     const struct op_encoder *encoder);
void op_sample_layout_free(struct op_sample_layout *layout);

static inline struct op_ranked_thread *thread_of(const struct op_sample_layout *layout,
						 uint32_t sample)
{
	return &layout->threads.items[layout->thread[sample]];
}

static inline uint64_t period_of(const struct op_sample_layout *layout, uint32_t sample)
{
	return layout->slice->events.items[layout->slice->samples.items[sample].key.event].count;
}

/* For a walk in the stored order that has come to place @i. Returns the sample, or OP_NONE. */
static inline uint32_t prefetch_sample(const struct op_sample_layout *layout, size_t i)
{
	if (i + LEAD >= layout->slice->samples.count)
		return OP_NONE;

	const uint32_t id = layout->order[i + LEAD];

	op_prefetch(&layout->slice->samples.items[id].key.event);
	op_prefetch(&layout->slice->samples.items[id].weight);
	op_prefetch(&layout->thread[id]);
	return id;
}
