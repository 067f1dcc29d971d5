// SPDX-License-Identifier: GPL-3.0-or-later
/* How large each CPU's rings are, and how full they get before they wake us. */
#pragma once

#include "daemon/source/perf/plan.h"

/* In bytes. */
struct op_perf_ring_size {
	uint32_t size, watermark, max_record;
	uint64_t reserve; /* the most that is moved out of it while the recorder is held up */
};

struct op_perf_sizes {
	struct op_perf_ring_size samples, side_band;
	struct op_perf_ring_size switches, stacks; /* of waits */
};

struct op_perf_sizes op_perf_sizes(const struct op_perf_plan *plan,
				   const struct op_perf_request *request, size_t nr_cpus);

/* Halves the largest ring. False if none can shrink. */
bool op_perf_sizes_shrink(struct op_perf_sizes *sizes);
