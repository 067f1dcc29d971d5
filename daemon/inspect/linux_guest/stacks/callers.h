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

/* A direct call to __x86_indirect_thunk_REGISTER stands for an indirect one. */
bool op_is_indirect_thunk(const struct op_symbol *function);
/* The compiler moves a function's unlikely parts to NAME.cold, which is entered by a jump. */
bool op_is_part_of(const struct op_symbol *part, const struct op_symbol *whole);
