// SPDX-License-Identifier: GPL-3.0-or-later
/* The xenoprof source in an active guest: it reads its own rings, while dom0 runs the counters. */
#pragma once

#include "daemon/source/source.h"
#include "daemon/vmm/xen/platform.h"
#include "libutil/notifier.h"

/* The events are dom0's. The error says why this guest cannot join. Opening changes nothing. */
op_must_check struct op_error *op_active_open(struct op_platform platform,
					      const struct op_notifier *notifier,
					      struct op_source **ret);
