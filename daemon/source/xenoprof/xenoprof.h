// SPDX-License-Identifier: GPL-3.0-or-later
/* The xenoprof source in dom0, which owns Xen's counters. */
#pragma once

#include "daemon/inspect/linux_guest/guests.h"
#include "daemon/source/source.h"
#include "daemon/source/xenoprof/program.h"

struct op_xenoprof_request {
	const struct op_guest_tracker *tracker;
	const struct op_linux_guests *linux_guests;
	struct op_program_request program;
};

/* Whether call graphs are safe with the passive guests that are running now. */
bool op_xenoprof_can_backtrace_all(const struct op_guest_tracker *tracker);

/*
 * Borrows the tracker, the Linux guests and @notifier. OP_ERR_BUSY means another profiler, and
 * OP_ERR_USAGE a bad event; any other error, that xenoprof does not work here. @ret_stale tells
 * that Xen logs wrong addresses for HVM and PVH guests on this CPU.
 */
op_must_check struct op_error *op_xenoprof_open(const struct op_xenoprof_request *request,
						const struct op_notifier *notifier, bool *ret_stale,
						struct op_source **ret);
