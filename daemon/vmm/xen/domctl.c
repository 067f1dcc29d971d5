// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/xen/domctl.h"

#include <xencall.h>

#define NR_PAGES ((sizeof(struct op_domctls) + XC_PAGE_SIZE - 1) / XC_PAGE_SIZE)

struct op_domctls *op_domctls_new(xc_interface *control)
{
	return xencall_alloc_buffer_pages(xc_interface_xcall_handle(control), NR_PAGES);
}

void op_domctls_free(xc_interface *control, struct op_domctls *batch)
{
	if (batch)
		xencall_free_buffer_pages(xc_interface_xcall_handle(control), batch, NR_PAGES);
}

struct xen_domctl *op_domctls_prepare(struct op_domctls *batch, size_t at, uint32_t command,
				      uint32_t domain)
{
	batch->requests[at] = op_domctl_of(command, domain);
	batch->calls[at] = (multicall_entry_t){
		.op = __HYPERVISOR_domctl,
		.result = OP_CALL_NOT_MADE,
		.args = { (uintptr_t)&batch->requests[at] },
	};
	return &batch->requests[at];
}

void op_domctls_run(xc_interface *control, struct op_domctls *batch, size_t count)
{
	xencall_handle *calls = xc_interface_xcall_handle(control);

	if (count > 1 && !xencall2(calls, __HYPERVISOR_multicall, (uintptr_t)batch->calls, count))
		return;
	/* A kernel that filters hypercalls may refuse the multicall, and allow its parts. */
	for (size_t i = 0; i < count; i++)
		batch->calls[i].result =
			xencall1(calls, __HYPERVISOR_domctl, (uintptr_t)&batch->requests[i]);
}
