// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/xen/hypercall.h"

#include <assert.h>
#include <errno.h>
#include <sys/mman.h>
#include <xencall.h>
#include <xenforeignmemory.h>

#include "daemon/xen/logger.h"

#define XENOPROF_HYPERCALL 31
#define PAGE_BYTES 4096
#define MAX_RING_PAGES 32

/* The first request fixes the size of a domain's rings for its life, so ask for more than fits. */
#define MOST_ENTRIES INT32_MAX

enum {
	INIT = 0,
	SET_ACTIVE = 3,
	SET_PASSIVE = 4,
	COUNTER = 6,
	GET_BUFFER = 14,
	SET_BACKTRACE = 15
};

/* The arguments, as a 64-bit caller lays them out. Xen 4.22 dropped the header that has them. */
struct init_argument {
	int32_t nr_counters, is_primary;
	char cpu_type[64];
};

struct buffer_argument {
	int32_t wanted_entries, nr_rings, ring_size;
	uint64_t address;
};

struct passive_argument {
	uint16_t domain;
	int32_t wanted_entries, nr_rings, ring_size;
	uint64_t address;
};

struct counter_argument {
	uint32_t index;
	uint64_t count;
	uint32_t enabled, select, hypervisor, kernel, user;
	uint64_t mask;
};

static_assert(sizeof(struct init_argument) == 72 && sizeof(struct buffer_argument) == 24 &&
		      sizeof(struct passive_argument) == 24 &&
		      sizeof(struct counter_argument) == 48,
	      "these sizes are Xen's ABI");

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
	if (xencall2(xen->calls, XENOPROF_HYPERCALL, operation, (uintptr_t)xen->argument) < 0)
		return errno;
	memcpy(argument, xen->argument, size);
	return 0;
}

int op_xenoprof_step(struct op_xenoprof *xen, enum op_xenoprof_step step)
{
	return call(xen, step, &(char){ 0 }, 0);
}

int op_xenoprof_init(struct op_xenoprof *xen, struct op_xenoprof_cpu *ret)
{
	struct init_argument argument = { 0 };
	int errnum = call(xen, INIT, &argument, sizeof(argument));

	snprintf(ret->type, sizeof(ret->type), "%.*s", (int)sizeof(ret->type) - 1,
		 argument.cpu_type);
	ret->nr_counters = OP_MIN((uint32_t)argument.nr_counters, OP_XENOPROF_MAX_COUNTERS);
	return errnum;
}

int op_xenoprof_get_buffer(struct op_xenoprof *xen, struct op_ring_area *ret)
{
	struct buffer_argument argument = { .wanted_entries = MOST_ENTRIES };
	int errnum = call(xen, GET_BUFFER, &argument, sizeof(argument));

	*ret = (struct op_ring_area){ argument.address, argument.nr_rings, argument.ring_size };
	return errnum;
}

int op_xenoprof_set_active(struct op_xenoprof *xen, uint32_t domain)
{
	uint16_t argument = domain;

	return call(xen, SET_ACTIVE, &argument, sizeof(argument));
}

int op_xenoprof_set_passive(struct op_xenoprof *xen, uint32_t domain, struct op_ring_area *ret)
{
	struct passive_argument argument = { .domain = domain, .wanted_entries = MOST_ENTRIES };
	int errnum = call(xen, SET_PASSIVE, &argument, sizeof(argument));

	*ret = (struct op_ring_area){ argument.address, argument.nr_rings, argument.ring_size };
	return errnum;
}

int op_xenoprof_set_counter(struct op_xenoprof *xen, unsigned counter, const struct op_event *event,
			    const struct op_counter_code *code)
{
	struct counter_argument argument = { .index = counter };

	if (event) {
		argument.count = event->count;
		argument.enabled = 1;
		argument.select = code->select;
		argument.mask = code->mask;
		argument.hypervisor = argument.kernel = event->kernel;
		argument.user =
			1; /* a 64-bit PV kernel runs in ring 3 too; samples are filtered later */
	}
	return call(xen, COUNTER, &argument, sizeof(argument));
}

int op_xenoprof_set_backtrace(struct op_xenoprof *xen, unsigned depth)
{
	uint64_t argument = depth;

	return call(xen, SET_BACKTRACE, &argument, sizeof(argument));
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
