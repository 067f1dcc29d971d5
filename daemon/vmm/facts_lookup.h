// SPDX-License-Identifier: GPL-3.0-or-later
/* Asks the tool stack about domains on a thread of its own, since it can be slow or stopped. */
#pragma once

#include "daemon/vmm/vmm.h"
#include "libutil/timed_call.h"

/* Empties @list. NULL if there is no memory or no thread. Give it up as any pending call. */
struct op_pending_call *op_facts_lookup_begin(const struct op_vmm_ops *ops, op_facts_list *list);

/*
 * If the lookup is done within @wait_ns, frees it, sets @ret to its list and returns true. No
 * domain in it has a name if the tool stack could not be reached.
 */
bool op_facts_lookup_finish(struct op_pending_call *lookup, uint64_t wait_ns, op_facts_list *ret);
