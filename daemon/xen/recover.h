// SPDX-License-Identifier: GPL-3.0-or-later
/* Xen goes on profiling when its recorder is killed. */
#pragma once

#include "daemon/xen/hypercall.h"

/* op_xen_recover() for a caller that holds the claim. */
void op_recover_claimed(struct op_xenoprof *xen, const struct op_notifier *notifier);
