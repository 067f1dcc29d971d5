// SPDX-License-Identifier: GPL-3.0-or-later
/* The call stacks of a guest's vCPUs: copied while the guest is held, and unwound afterwards. */
#pragma once

#include "daemon/inspect/linux_guest/modules/modules.h"
#include "daemon/source/record.h"

struct op_guest_stacks;

/* Borrows its arguments. NULL when out of memory. */
struct op_guest_stacks *op_guest_stacks_new(struct op_linux_view *view,
					    struct op_guest_modules *modules);
/* Accepts NULL. Reads nothing of the guest. */
void op_guest_stacks_free(struct op_guest_stacks *stacks);

/*
 * While the guest is held: copies the stacks of @readings, in place of any copied before. It stops
 * when the allowance for reading the guest is used up. False when out of memory.
 */
op_must_check bool op_guest_stacks_copy(struct op_guest_stacks *stacks,
					const struct op_vcpu_reading *readings, size_t count);

/*
 * Sets the chains and the user state of @sample, and flags it if it is truncated, from the copy for
 * @reading. What they point to is valid until the next call.
 */
void op_guest_stacks_unwind(struct op_guest_stacks *stacks, const struct op_vcpu_reading *reading,
			    size_t max_callers, struct op_raw_sample *sample);
