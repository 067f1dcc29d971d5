// SPDX-License-Identifier: GPL-3.0-or-later
/* Xen goes on profiling when its recorder is killed. */
#pragma once

#include "daemon/source/xenoprof/hypercall.h"

/* op_xen_recover() for a caller that holds the lock. */
void op_xenoprof_recover_locked(struct op_xenoprof *xen, const struct op_notifier *notifier);
