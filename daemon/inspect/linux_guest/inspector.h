// SPDX-License-Identifier: GPL-3.0-or-later
/* A passive domain, and what is known of its kernel. The tracker owns them. */
#pragma once

#include "daemon/inspect/linux_guest/callers.h"
#include "daemon/inspect/linux_guest/kernel_pool.h"
#include "daemon/inspect/linux_guest/symbol_worker.h"
#include "daemon/source/record.h"

struct op_guest {
	struct op_domain domain; /* its sums are what has yet to be handed to the sink */
	struct op_guest_ref ref;
	bool announced; /* the sink knows it, so samples may follow */
	bool ended;
	unsigned users;	 /* sources that may still hand over its samples; it is kept for them */
	uint64_t serial; /* in the census */
	uint64_t missed; /* timer samples that have yet to be counted as lost */

	struct op_kernel *kernel; /* NULL before the first search */
	struct op_call_sites call_sites;
	bool has_callers; /* it keeps frame pointers */
	bool under_shim;
	bool kernel_announced;
	struct op_kernel_search search;
	bool searching;
	unsigned failures;
	uint64_t next_search_ns;
	char name[];
};

/*
 * Takes the answer to guest->search, tells @sink (unless NULL) of a new kernel, and plans the next
 * search.
 */
op_must_check struct op_error *op_guest_take_answer(struct op_guest *guest, op_kernel_pool *pool,
						    const struct op_notifier *notifier,
						    const struct op_sink *sink);

/* Tells @sink of the domain, its new sums, and its kernel if that is news. */
op_must_check struct op_error *op_guest_announce(struct op_guest *guest,
						 const struct op_sink *sink);

/* The function of the guest's kernel at @address, or NULL. */
const struct op_symbol *op_guest_function(const struct op_guest *guest, uint64_t address);
