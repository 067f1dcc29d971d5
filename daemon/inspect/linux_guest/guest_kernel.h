// SPDX-License-Identifier: GPL-3.0-or-later
/* What is known of one guest's kernel, and when to search for it again. */
#pragma once

#include "daemon/inspect/linux_guest/inspector.h"
#include "daemon/inspect/linux_guest/kernel/kernel_pool.h"
#include "daemon/inspect/linux_guest/kernel/search.h"
#include "daemon/inspect/linux_guest/stacks/callers.h"
#include "daemon/vmm/guest_tracker.h"

struct op_guest_kernel {
	struct op_kernel_search search; /* first, so that a finished search leads here */
	const struct op_guest *guest;
	struct op_kernel *kernel;	      /* NULL before the first answer */
	struct op_guest_inspector *inspector; /* of that kernel; NULL if the guest is opaque */
	char *why_opaque;
	struct op_call_sites call_sites;
	bool uses_single_tables; /* a program has run on an even frame, so there is no page-table
				    isolation */
	bool keeps_frame_pointers;
	bool under_shim;
	bool announced; /* the sink has @kernel */

	uint64_t pages; /* that it had at the last upkeep */
	bool has_work;	/* its inspector has names to look for */

	bool searching;
	unsigned failures; /* in a row */
	uint64_t next_search_ns;
};

/*
 * Takes the answer in known->search, tells @sink (unless NULL) of a new kernel, and plans the next
 * search.
 */
op_must_check struct op_error *op_guest_kernel_take_answer(struct op_guest_kernel *known,
							   op_kernel_pool *pool,
							   const struct op_notifier *notifier,
							   const struct op_sink *sink);

/* Tells @sink of the kernel, if that is news. */
op_must_check struct op_error *op_guest_kernel_announce(struct op_guest_kernel *known,
							const struct op_sink *sink);

/* Does not touch known->guest, which may be gone. */
void op_guest_kernel_free(struct op_guest_kernel *known, op_kernel_pool *pool);
