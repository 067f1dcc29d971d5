// SPDX-License-Identifier: GPL-3.0-or-later
/* What the guests' inspectors do between samples: look for names, and let go of mapped pages. */
#pragma once

#include "libutil/error.h"
#include "libutil/map.h"

/*
 * For each struct op_guest_kernel in @kernels. It keeps *@renewal_due_ns, which begins as 0, and
 * says how soon to call it again. Once sampling has stopped, it leaves no page mapped.
 */
op_must_check struct op_error *op_guests_upkeep(const struct op_map *kernels, bool is_sampling,
						uint64_t *renewal_due_ns,
						uint64_t *ret_interval_ns);
