// SPDX-License-Identifier: GPL-3.0-or-later
/* Decides what becomes of a sample: it is stored, discarded or lost, now or after a wait. */
#pragma once

#include "daemon/attribute/state.h"

op_must_check bool op_attribute_sample(struct op_attributor *attributor, struct op_machine *machine,
				       const struct op_raw_sample *sample, uint64_t time_ns);

/* Ends the wait of the samples that lack their kernel's names. */
op_must_check bool op_release_kernel_backlog(struct op_attributor *attributor,
					     struct op_machine *machine);
/* The same for those that lack the program of @pid, or of any process if it is OP_NONE. */
op_must_check bool op_release_exec_backlog(struct op_attributor *attributor,
					   struct op_machine *machine, uint32_t pid);
