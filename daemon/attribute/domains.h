// SPDX-License-Identifier: GPL-3.0-or-later
/* Each machine's entry among the slice's domains: its description, and its sums. */
#pragma once

#include "daemon/attribute/output.h"

/*
 * Samples are counted as OP_TAKEN when a source hands them over, and apart from that under what
 * becomes of them. So a sample that is dropped on the way shows in the sums.
 */
op_must_check bool op_domain_count(const struct op_output *output, struct op_machine *machine,
				   enum op_source_kind source, enum op_outcome outcome,
				   uint64_t count);

op_must_check bool op_domain_add_account(const struct op_output *output, struct op_machine *machine,
					 const struct op_raw_account *account);

/* Takes in a record's @description of @machine, and adds its sums to the entry. */
op_must_check bool op_domain_announce(const struct op_output *output, struct op_machine *machine,
				      const struct op_domain *description);
