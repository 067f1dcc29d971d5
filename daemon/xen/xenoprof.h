// SPDX-License-Identifier: GPL-3.0-or-later
/* The xenoprof source in dom0, which owns Xen's counters. */
#pragma once

#include "daemon/xen/program.h"
#include "daemon/xen/roster.h"

/* Whether call graphs are safe with the passive guests that are running now. */
bool op_xenoprof_can_backtrace_all(const struct op_roster *roster);

/*
 * Borrows @roster. OP_ERR_BUSY means another profiler, and OP_ERR_USAGE a bad event; any other
 * error, that xenoprof does not work here. @ret_stale tells that Xen logs wrong addresses for HVM
 * and PVH guests on this CPU.
 */
op_must_check struct op_error *op_xenoprof_open(struct op_roster *roster,
						const struct op_program_request *request,
						bool *ret_stale, struct op_source **ret);
