// SPDX-License-Identifier: GPL-3.0-or-later
/* Takes Xen's counters and gives them back, in the only orders that are safe. Hold the lock. */
#pragma once

#include "daemon/source/xenoprof/program.h"

/* Whether someone has xenoprof now, or had it and did not give it back. */
bool op_counters_are_taken(struct op_xenoprof *xen);

/*
 * Makes dom0 the owner of xenoprof. OP_ERR_BUSY means that it has an owner already, and any other
 * error that it cannot work here.
 */
op_must_check struct op_error *op_counters_take(struct op_xenoprof *xen,
						struct op_xenoprof_cpu *ret);

/* Once the domains are listed, programs the counters. Only OP_XENOPROF_START is left to do. */
op_must_check struct op_error *op_counters_arm(struct op_xenoprof *xen,
					       const struct op_program *program);

/*
 * Between the stop and the release, for active guests that have not left. If dom0 had not joined
 * yet, its own leaving would make Xen forget the list and keep them as zombies. They find their
 * rings again next time.
 */
void op_counters_unlist_active(struct op_xenoprof *xen);

/* Undoes everything, from any point that a run can have reached. Unmap the rings first. */
void op_counters_release(struct op_xenoprof *xen);

/* The error for a @step that Xen refused with @errnum, or NULL for 0. */
op_must_check struct op_error *op_counters_error(int errnum, const char *step);
