// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The host-wide right to use xenoprof. Xen has no such lock, and a call from a second user while
 * the first is sampling can take the host down. A process holds at most one lock.
 */
#pragma once

#include "libop/control/marks.h"
#include "libutil/error.h"

/*
 * Sets @ret to a descriptor whose closing ends the lock. OP_ERR_BUSY if a recorder has it. Others
 * wait for a lock that is only for a @briefly, instead of being refused.
 */
op_must_check struct op_error *op_xenoprof_lock(bool briefly, int *ret);

bool op_mark_is_set(const char *mark);
op_must_check struct op_error *op_mark_set(const char *mark);
void op_mark_clear(const char *mark);
