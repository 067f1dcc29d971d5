// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A describer tells a sink what samples refer to: domains, and the symbols of their kernels and of
 * the hypervisor. It takes no samples, and the user never hears of it as a source.
 *
 * A recording's describers are updated together, in the order in which they were opened, and
 * before any source is drained after a start or a stop. So a source may hand over samples of
 * whatever a describer knows.
 */
#pragma once

#include "daemon/source/record.h"
#include "libutil/buffer.h"

struct op_describer;

struct op_describer_ops {
	/* Optional. Comes before anything starts, so it alone may wait for others. */
	struct op_error *(*prepare)(struct op_describer *describer);
	/* Optional. Sampling is about to begin, or has just ended. */
	struct op_error *(*set_started)(struct op_describer *describer, bool started);
	/* Tells @sink what is new. */
	struct op_error *(*update)(struct op_describer *describer, const struct op_sink *sink);
	/* Optional. Appends whole lines for `opcontrol --status`. */
	void (*status)(const struct op_describer *describer, struct op_buffer *out);
	void (*close)(struct op_describer *describer);
};

/* The first member of each describer's own state. */
struct op_describer {
	const struct op_describer_ops *ops;
	uint64_t interval_ns; /* while sampling, it is updated at least this often; 0 for no need */
};

static inline void op_describer_close(struct op_describer *describer)
{
	describer->ops->close(describer);
}
OP_DEFINE_CLEANUP(struct op_describer, op_describer_close)
