// SPDX-License-Identifier: GPL-3.0-or-later
/* Pauses one guest at a time, under a watchdog and with a record for the next start. */
#pragma once

#include "daemon/vmm/xen/pause.h"

struct op_holds;

/* Borrows @xen. The record's path begins with @prefix. */
op_must_check struct op_error *op_holds_open(xencall_handle *xen, const char *prefix,
					     struct op_holds **ret);
/* Ends a hold that is left. Accepts NULL. */
void op_holds_close(struct op_holds *holds);

/* As op_pause_begin(), but after a failure there is nothing to end. */
bool op_holds_begin(struct op_holds *holds, uint32_t domain, multicall_entry_t *more, size_t count);
/* Whether the domain stood still from the beginning until now. */
bool op_holds_end(struct op_holds *holds);
