// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Makes many of Xen's domain controls in one hypercall, from buffers that are kept. libxenctrl
 * makes one at a time, and maps and unmaps a buffer for each reading of registers.
 */
#pragma once

#include <xenctrl.h>

#include "libutil/error.h"

#define OP_MAX_DOMCTLS 64
#define OP_MAX_CONTEXTS 16
#define OP_CALL_NOT_MADE 1 /* Xen's results are 0 or negative */

/* Memory that Xen may touch. The caller fills @requests, and may point them at @contexts. */
struct op_domctls {
	multicall_entry_t calls[OP_MAX_DOMCTLS];
	struct xen_domctl requests[OP_MAX_DOMCTLS];
	vcpu_guest_context_any_t contexts[OP_MAX_CONTEXTS];
};

static inline struct xen_domctl op_domctl_of(uint32_t command, uint32_t domain)
{
	return (struct xen_domctl){
		.cmd = command,
		.interface_version = XEN_DOMCTL_INTERFACE_VERSION,
		.domain = domain,
	};
}

/* NULL, with errno set, on failure. */
struct op_domctls *op_domctls_new(xc_interface *control);
/* Accepts a NULL @batch. */
void op_domctls_free(xc_interface *control, struct op_domctls *batch);

/* Empties request @at, and returns it as a @command for @domain. */
struct xen_domctl *op_domctls_prepare(struct op_domctls *batch, size_t at, uint32_t command,
				      uint32_t domain);

/* Makes the first @count requests, in order. One that fails does not stop the others. */
void op_domctls_run(xc_interface *control, struct op_domctls *batch, size_t count);

static inline bool op_domctls_succeeded(const struct op_domctls *batch, size_t at)
{
	return !batch->calls[at].result;
}
