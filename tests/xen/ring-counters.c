// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * ring-counters [DOMID...]: prints how many samples Xen has ever logged or lost in the rings of
 * dom0 and of those domains. It shares no code with the product, whose totals it checks. Only for
 * the rig, and only while no profiler runs: it fails if xenoprof is not free.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <xencall.h>
#include <xenforeignmemory.h>

#include <xen/xenoprof.h>

union argument {
	xenoprof_init_t init;
	xenoprof_get_buffer_t own;
	xenoprof_passive_t passive;
	domid_t domain;
};

static void call(xencall_handle *xen, int operation, union argument *argument)
{
	if (xencall2(xen, __HYPERVISOR_xenoprof_op, operation, (uintptr_t)argument) < 0) {
		fprintf(stderr, "xenoprof operation %d: errno %d\n", operation, errno);
		exit(1);
	}
}

static uint64_t count(uint64_t address, size_t nr_rings, size_t ring_size)
{
	xenforeignmemory_handle *memory = xenforeignmemory_open(NULL, 0);
	size_t pages = (nr_rings * ring_size + 4095) / 4096;
	xen_pfn_t frames[32] = { 0 };
	uint64_t total = 0;

	for (size_t i = 0; i < pages; i++)
		frames[i] = address / 4096 + i;

	char *rings = xenforeignmemory_map(memory, DOMID_SELF, PROT_READ, pages, frames, NULL);

	if (!rings)
		exit(1);
	for (size_t i = 0; i < nr_rings; i++) {
		const xenoprof_buf_t *ring = (void *)(rings + i * ring_size);

		total += ring->xen_samples + ring->kernel_samples + ring->user_samples +
			 ring->lost_samples;
	}
	xenforeignmemory_unmap(memory, rings, pages);
	xenforeignmemory_close(memory);
	return total;
}

int main(int argc, char **argv)
{
	xencall_handle *xen = xencall_open(NULL, 0);
	union argument *argument = xencall_alloc_buffer(xen, sizeof(*argument));

	if (xencall2(xen, __HYPERVISOR_xenoprof_op, XENOPROF_get_ibs_caps, 0) >= 0) {
		fputs("xenoprof is not free\n", stderr);
		return 1;
	}
	call(xen, XENOPROF_init, argument);
	argument->own = (xenoprof_get_buffer_t){ .max_samples = INT32_MAX };
	call(xen, XENOPROF_get_buffer, argument);

	uint64_t total = count(argument->own.buf_gmaddr, argument->own.nbuf, argument->own.bufsize);

	for (int i = 1; i < argc; i++) {
		argument->passive = (xenoprof_passive_t){ .domain_id = strtoul(argv[i], NULL, 10),
							  .max_samples = INT32_MAX };
		call(xen, XENOPROF_set_passive, argument);
		total += count(argument->passive.buf_gmaddr, argument->passive.nbuf,
			       argument->passive.bufsize);
	}
	call(xen, XENOPROF_reset_passive_list, argument);
	argument->domain = 0;
	call(xen, XENOPROF_set_active, argument);
	call(xen, XENOPROF_disable_virq, argument);
	call(xen, XENOPROF_reset_active_list, argument);
	call(xen, XENOPROF_shutdown, argument);
	printf("%" PRIu64 "\n", total);
	return 0;
}
