// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/xenoprof/hypercall.h"

#include <assert.h>
#include <errno.h>
#include <sys/mman.h>
#include <xencall.h>
#include <xenforeignmemory.h>

#include <xen/xenoprof.h>

#include "daemon/vmm/xen/logger.h"

#define PAGE_BYTES 4096
#define MAX_RING_PAGES 32

/* The first request fixes the size of a domain's rings for its life, so ask for more than fits. */
#define MOST_ENTRIES INT32_MAX

static_assert(OP_XENOPROF_MAX_DOMAINS == MAX_OPROF_DOMAINS, "the limit is Xen's");

struct op_xenoprof {
	xencall_handle *calls;
	xenforeignmemory_handle *memory;
	void *argument; /* a page that Xen may touch at any time */
};

struct op_error *op_xenoprof_connect(struct op_xenoprof **ret)
{
	op_cleanup(op_xenoprof_disconnectp) struct op_xenoprof *xen = calloc(1, sizeof(*xen));

	OP_TRY_ALLOC(xen);
	xen->calls = xencall_open(op_xen_silent_logger(), 0);
	if (xen->calls)
		xen->memory = xenforeignmemory_open(op_xen_silent_logger(), 0);
	if (xen->memory)
		xen->argument = xencall_alloc_buffer_pages(xen->calls, 1);
	if (!xen->argument)
		return op_error_advise(
			op_error_from_errno(errno,
					    "cannot make hypercalls through /dev/xen/privcmd"),
			"run as root, with the xen-privcmd module loaded");
	*ret = op_steal(xen);
	return NULL;
}

void op_xenoprof_disconnect(struct op_xenoprof *xen)
{
	if (!xen)
		return;
	if (xen->argument)
		xencall_free_buffer_pages(xen->calls, xen->argument, 1);
	if (xen->memory)
		xenforeignmemory_close(xen->memory);
	if (xen->calls)
		xencall_close(xen->calls);
	free(xen);
}

static int call(struct op_xenoprof *xen, int operation, void *argument, size_t size)
{
	memcpy(xen->argument, argument, size);
	if (xencall2(xen->calls, __HYPERVISOR_xenoprof_op, operation, (uintptr_t)xen->argument) < 0)
		return errno;
	memcpy(argument, xen->argument, size);
	return 0;
}

int op_xenoprof_step(struct op_xenoprof *xen, enum op_xenoprof_step step)
{
	static const int operations[] = {
		[OP_XENOPROF_RESET_ACTIVE_LIST] = XENOPROF_reset_active_list,
		[OP_XENOPROF_RESET_PASSIVE_LIST] = XENOPROF_reset_passive_list,
		[OP_XENOPROF_RESERVE_COUNTERS] = XENOPROF_reserve_counters,
		[OP_XENOPROF_SETUP_EVENTS] = XENOPROF_setup_events,
		[OP_XENOPROF_ENABLE_VIRQ] = XENOPROF_enable_virq,
		[OP_XENOPROF_START] = XENOPROF_start,
		[OP_XENOPROF_STOP] = XENOPROF_stop,
		[OP_XENOPROF_DISABLE_VIRQ] = XENOPROF_disable_virq,
		[OP_XENOPROF_RELEASE_COUNTERS] = XENOPROF_release_counters,
		[OP_XENOPROF_SHUTDOWN] = XENOPROF_shutdown,
		[OP_XENOPROF_PROBE] = XENOPROF_get_ibs_caps,
	};

	return call(xen, operations[step], &(char){ 0 }, 0);
}

int op_xenoprof_init(struct op_xenoprof *xen, struct op_xenoprof_cpu *ret)
{
	struct xenoprof_init argument = { 0 };
	int errnum = call(xen, XENOPROF_init, &argument, sizeof(argument));

	snprintf(ret->type, sizeof(ret->type), "%.*s", (int)sizeof(ret->type) - 1,
		 argument.cpu_type);
	ret->nr_counters = OP_MIN((uint32_t)argument.num_events, OP_XENOPROF_MAX_COUNTERS);
	return errnum;
}

int op_xenoprof_get_buffer(struct op_xenoprof *xen, struct op_ring_area *ret)
{
	struct xenoprof_get_buffer argument = { .max_samples = MOST_ENTRIES };
	int errnum = call(xen, XENOPROF_get_buffer, &argument, sizeof(argument));

	*ret = (struct op_ring_area){ argument.buf_gmaddr, argument.nbuf, argument.bufsize };
	return errnum;
}

int op_xenoprof_set_active(struct op_xenoprof *xen, uint32_t domain)
{
	domid_t argument = domain;

	return call(xen, XENOPROF_set_active, &argument, sizeof(argument));
}

int op_xenoprof_set_passive(struct op_xenoprof *xen, uint32_t domain, struct op_ring_area *ret)
{
	struct xenoprof_passive argument = { .domain_id = domain, .max_samples = MOST_ENTRIES };
	int errnum = call(xen, XENOPROF_set_passive, &argument, sizeof(argument));

	*ret = (struct op_ring_area){ argument.buf_gmaddr, argument.nbuf, argument.bufsize };
	return errnum;
}

int op_xenoprof_set_counter(struct op_xenoprof *xen, unsigned counter, const struct op_event *event,
			    const struct op_counter_code *code)
{
	struct xenoprof_counter argument = { .ind = counter };

	if (event) {
		argument.count = event->count;
		argument.enabled = 1;
		argument.event = code->select;
		argument.unit_mask = code->mask;
		argument.hypervisor = argument.kernel = event->kernel;
		argument.user =
			1; /* a 64-bit PV kernel runs in ring 3 too; samples are filtered later */
	}
	return call(xen, XENOPROF_counter, &argument, sizeof(argument));
}

int op_xenoprof_set_backtrace(struct op_xenoprof *xen, unsigned depth)
{
	unsigned long argument = depth;

	return call(xen, XENOPROF_set_backtrace, &argument, sizeof(argument));
}

static uint64_t pages_of(const struct op_ring_area *area)
{
	return ((uint64_t)area->nr_rings * area->ring_size + PAGE_BYTES - 1) / PAGE_BYTES;
}

int op_xenoprof_map(struct op_xenoprof *xen, const struct op_ring_area *area, void **ret)
{
	xen_pfn_t frames[MAX_RING_PAGES];
	uint64_t pages = pages_of(area);

	if (!pages || pages > MAX_RING_PAGES || !area->address || area->address % PAGE_BYTES)
		return EINVAL;
	for (uint64_t i = 0; i < pages; i++)
		frames[i] = area->address / PAGE_BYTES + i;
	*ret = xenforeignmemory_map(xen->memory, DOMID_SELF, PROT_READ | PROT_WRITE, pages, frames,
				    NULL);
	return *ret ? 0 : errno;
}

void op_xenoprof_unmap(struct op_xenoprof *xen, const struct op_ring_area *area, void *mapping)
{
	xenforeignmemory_unmap(xen->memory, mapping, pages_of(area));
}
