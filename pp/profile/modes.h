// SPDX-License-Identifier: GPL-3.0-or-later
/* How a domain's work splits among its programs, its kernel and Xen. */
#pragma once

#include "pp/profile/traced.h"

struct op_mode_split {
	uint64_t parts[OP_MODE_XEN + 1], whole; /* of what has a known mode */
	bool is_seen[OP_MODE_XEN + 1];		/* else its part is no measurement */
};

/*
 * By the samples in @counts, whose source may be one that @sees_xen. If it is not, Xen's part comes
 * from @traced and the domain's @cpu_ns. @traced is NULL unless the samples measure CPU time.
 */
struct op_mode_split op_mode_split(const uint64_t counts[static OP_NR_MODES], bool sees_xen,
				   const struct op_traced_sums *traced, uint64_t cpu_ns);
