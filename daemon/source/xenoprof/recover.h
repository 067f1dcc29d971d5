// SPDX-License-Identifier: GPL-3.0-or-later
/* Xen goes on profiling when its recorder is killed. This releases what that one left in Xen. */
#pragma once

#include "daemon/source/xenoprof/hypercall.h"

/* Does nothing while a recorder lives. */
op_must_check struct op_error *op_xenoprof_recover(const struct op_notifier *notifier);

/* The same, for a caller that holds the lock. */
void op_xenoprof_recover_locked(struct op_xenoprof *xen, const struct op_notifier *notifier);
