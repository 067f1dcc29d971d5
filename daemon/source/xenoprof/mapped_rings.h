// SPDX-License-Identifier: GPL-3.0-or-later
/* The mapped rings of one or more domains, and what has been read from them. */
#pragma once

#include "daemon/source/xenoprof/ring.h"

struct op_mapped_area {
	struct op_ring_area area;
	void *mapping;
};

/* Set @xen and @program, and zero the rest. */
struct op_mapped_rings {
	struct op_xenoprof *xen;
	const struct op_program *program;
	OP_VEC(struct op_mapped_area) areas;
	OP_VEC(struct op_ring) rings;
	struct op_batch batch;
	uint64_t read_ns; /* when the last reading began */
	bool failed;	  /* a reading ran out of memory */
};

/* Maps the rings in @area. @like gives their domain and traits. */
op_must_check struct op_error *op_mapped_rings_add(struct op_mapped_rings *mapped,
						   const struct op_ring_area *area,
						   struct op_ring like);

/* How often they must be read. */
uint64_t op_mapped_rings_interval(const struct op_mapped_rings *mapped, double mhz);

void op_mapped_rings_read(struct op_mapped_rings *mapped);
op_must_check struct op_error *op_mapped_rings_hand_over(struct op_mapped_rings *mapped,
							 const struct op_sink *sink);

/* What was read stays. Xen frees a destroyed domain's rings when it is unlisted, mapped or not. */
void op_mapped_rings_unmap(struct op_mapped_rings *mapped);
void op_mapped_rings_free(struct op_mapped_rings *mapped);

/* Whether the kernel that we run on keeps frame pointers. Slow. */
bool op_local_kernel_has_callers(void);
