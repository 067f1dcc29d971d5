// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The host-wide right to use xenoprof. Xen has no such lock, and a call from a second user while
 * the first is sampling can take the host down. A process holds at most one claim.
 */
#pragma once

#include "libutil/error.h"

/* Exists from before a claimant's first call until after its last, so it outlives one that is
 * killed. */
#define OP_CLAIM_MARK "/run/domprof-xenoprof.used"

/*
 * Sets @ret to a descriptor whose closing ends the claim. OP_ERR_BUSY if a recorder has it. Others
 * wait for a claim that is only for a @glance, instead of being refused.
 */
op_must_check struct op_error *op_claim_take(bool glance, int *ret);

bool op_claim_is_marked(void);
op_must_check struct op_error *op_claim_mark(void);
void op_claim_unmark(void);
