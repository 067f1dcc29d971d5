// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Prints "on" or "off", and Xen's mask of trace events. Xen does not say whether it traces, so this
 * empties the buffers and sees whether a sleep brings records. Nobody else may be reading them.
 */
#define __XEN_TOOLS__ // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xencall.h>
#include <xenforeignmemory.h>

#include <xen/sysctl.h>
#include <xen/trace.h>

#define NR_CPUS 2
#define NEWEST_INTERFACE 0x20

/* The request is the same in every release, but must bear the running one's number. */
static struct xen_sysctl_tbuf_op get_info(void)
{
	xencall_handle *xen = xencall_open(NULL, 0);
	struct xen_sysctl *request = xen ? xencall_alloc_buffer(xen, sizeof(*request)) : NULL;

	for (uint32_t version = 0; request && version <= NEWEST_INTERFACE; version++) {
		*request = (struct xen_sysctl){ XEN_SYSCTL_tbuf_op, version,
						.u.tbuf_op.cmd = XEN_SYSCTL_TBUFOP_get_info };
		if (!xencall1(xen, __HYPERVISOR_sysctl, (uintptr_t)request))
			return request->u.tbuf_op;
	}
	err(1, "cannot ask Xen for its trace buffers");
}

static void *map(xenforeignmemory_handle *memory, xen_pfn_t frame, int protection)
{
	void *page = xenforeignmemory_map(memory, DOMID_XEN, protection, 1, &frame, NULL);

	if (!page)
		err(1, "cannot map a trace buffer");
	return page;
}

int main(void)
{
	const struct xen_sysctl_tbuf_op info = get_info();
	xenforeignmemory_handle *memory = xenforeignmemory_open(NULL, 0);
	const struct t_info *directory =
		info.buffer_mfn ? map(memory, info.buffer_mfn, PROT_READ) : NULL;
	volatile struct t_buf *buffers[NR_CPUS];
	bool is_on = false;

	for (int cpu = 0; directory && cpu < NR_CPUS; cpu++) {
		const size_t word = directory->mfn_offset[cpu], words_per_page = 1024;
		const uint32_t *list =
			map(memory, info.buffer_mfn + word / words_per_page, PROT_READ);

		buffers[cpu] = map(memory, list[word % words_per_page], PROT_READ | PROT_WRITE);
		buffers[cpu]->cons = buffers[cpu]->prod;
	}
	usleep(50000);
	for (int cpu = 0; directory && cpu < NR_CPUS; cpu++)
		is_on |= buffers[cpu]->cons != buffers[cpu]->prod;
	printf("%s %x\n", is_on ? "on" : "off", info.evt_mask);
	return 0;
}
