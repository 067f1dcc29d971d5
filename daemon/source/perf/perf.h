// SPDX-License-Identifier: GPL-3.0-or-later
/* The perf source: this kernel and its processes, through perf_event_open(). */
#pragma once

#include "daemon/source/perf/request.h"
#include "daemon/source/source.h"
#include "libutil/notifier.h"

/* Borrows only @notifier. It raises the soft limit on open files to the hard one. */
op_must_check struct op_error *op_perf_open(const struct op_perf_request *request,
					    const struct op_notifier *notifier,
					    struct op_source **ret);
