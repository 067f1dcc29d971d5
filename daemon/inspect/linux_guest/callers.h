// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A guest's stack is read after its vCPU has resumed, and may have changed by then. So a caller is
 * believed only if the instruction before its return address could have called the frame below it.
 */
#pragma once

#include "daemon/x86/paging.h"
#include "libop/image/kernel.h"
#include "libutil/map.h"

/* What the instructions before return addresses call, in one kernel. A zeroed cache is empty. */
struct op_call_sites {
	struct op_map targets;
};

/*
 * @chain holds @depth addresses in @kernel, the sampled one first. Returns how many of them to
 * keep, which is at least that one.
 */
size_t op_callers_check(struct op_call_sites *sites, const struct op_guest_space *space,
			const struct op_kernel *kernel, const uint64_t *chain, size_t depth);

void op_call_sites_free(struct op_call_sites *sites);
