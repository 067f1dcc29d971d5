// SPDX-License-Identifier: GPL-3.0-or-later
/* How to step out of a frame of a guest's kernel: by ORC, or else by its frame pointers. */
#pragma once

#include "daemon/inspect/linux_guest/modules/modules.h"
#include "daemon/unwind/orc.h"

struct op_frame_rules;

/* Borrows its arguments. NULL when out of memory. Free it with free(). */
struct op_frame_rules *op_frame_rules_new(const struct op_linux_view *view,
					  struct op_guest_modules *modules);

/* These two are for a struct op_orc_kernel. The first reads its stacks. */
struct op_orc_rule op_frame_rules_find(struct op_frame_rules *rules,
				       const struct op_orc_kernel *stacks,
				       const struct op_orc_frame *frame);
bool op_frame_rules_is_return_address(struct op_frame_rules *rules, uint64_t address);
