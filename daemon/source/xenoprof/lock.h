// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The host-wide right to use xenoprof. Xen has no such lock, and a call from a second user while
 * the first is sampling can take the host down. A process takes it at most once at a time.
 */
#pragma once

#include "libop/control/marks.h"
#include "libutil/error.h"

/*
 * Sets @ret to a descriptor whose closing unlocks. OP_ERR_BUSY if a recorder has the lock. Others
 * wait for a lock that is taken only @briefly, instead of being refused.
 */
op_must_check struct op_error *op_xenoprof_lock(bool briefly, int *ret);

/* The files of marks.h, which are changed only under the lock. */
bool op_mark_is_set(const char *mark);
op_must_check struct op_error *op_mark_set(const char *mark);
void op_mark_clear(const char *mark);
