// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The host-wide right to use xenoprof. Xen has no such lock, and a call from a second user while
 * the first is sampling can take the host down. A process holds at most one claim.
 */
#pragma once

#include "libop/control/marks.h"
#include "libutil/error.h"

/*
 * Sets @ret to a descriptor whose closing ends the claim. OP_ERR_BUSY if a recorder has it. Others
 * wait for a claim that is only for a @glance, instead of being refused.
 */
op_must_check struct op_error *op_claim_take(bool glance, int *ret);

bool op_claim_is_marked(const char *mark);
op_must_check struct op_error *op_claim_mark(const char *mark);
void op_claim_unmark(const char *mark);
