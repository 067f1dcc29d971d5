// SPDX-License-Identifier: GPL-3.0-or-later
/* The source of guests' exits into Xen and of their waits for a CPU, from Xen's trace buffers. */
#pragma once

#include "daemon/inspect/linux_guest/guests.h"
#include "daemon/source/source.h"

/* Borrows @tracker and @linux_guests. @what is of enum op_xen_trace_choice, and is not 0. */
op_must_check struct op_error *op_xentrace_open(const struct op_guest_tracker *tracker,
						const struct op_linux_guests *linux_guests,
						unsigned what, struct op_source **ret);
