// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/xenoprof/mapped_rings.h"

#include "daemon/inspect/linux_guest/kernel/kernel.h"
#include "libutil/clock.h"

struct op_error *op_mapped_rings_add(struct op_mapped_rings *mapped,
				     const struct op_ring_area *area, struct op_ring like)
{
	void *mapping = NULL;

	OP_TRY_ALLOC(op_vec_reserve(&mapped->areas, mapped->areas.count + 1));

	int errnum = op_xenoprof_map(mapped->xen, area, &mapping);

	if (errnum)
		return op_error_from_errno(errnum, "cannot map xenoprof's rings");
	mapped->areas.items[mapped->areas.count++] = (struct op_mapped_area){ *area, mapping };
	mapped->read_ns = op_clock_ns(CLOCK_MONOTONIC);
	for (like.vcpu = 0; like.vcpu < area->nr_rings; like.vcpu++) {
		like.memory = (char *)mapping + (size_t)like.vcpu * area->ring_size;
		like.size = area->ring_size;
		op_ring_begin(&like);
		OP_TRY_ALLOC(op_vec_push(&mapped->rings, like));
	}
	return NULL;
}

uint64_t op_mapped_rings_interval(const struct op_mapped_rings *mapped, double mhz)
{
	uint32_t capacity = UINT32_MAX;

	op_vec_each(item, &mapped->areas)
		capacity = OP_MIN(capacity, op_ring_capacity(item->area.ring_size));
	return op_program_drain_interval(mapped->program, capacity, mhz);
}

void op_mapped_rings_read(struct op_mapped_rings *mapped)
{
	if (!mapped->batch.samples.count)
		mapped->batch.since_ns = mapped->read_ns;
	mapped->read_ns = op_clock_ns(CLOCK_MONOTONIC);
	op_vec_each(ring, &mapped->rings)
		mapped->failed |= !op_ring_read(ring, mapped->program->callgraph, &mapped->batch);
	mapped->batch.until_ns = op_clock_ns(CLOCK_MONOTONIC);
}

struct op_error *op_mapped_rings_hand_over(struct op_mapped_rings *mapped,
					   const struct op_sink *sink)
{
	OP_TRY_ALLOC(!mapped->failed);
	return op_batch_hand_over(&mapped->batch, mapped->program, sink);
}

void op_mapped_rings_unmap(struct op_mapped_rings *mapped)
{
	op_vec_each(item, &mapped->areas)
		op_xenoprof_unmap(mapped->xen, &item->area, item->mapping);
	op_vec_free(&mapped->areas);
	op_vec_free(&mapped->rings);
}

void op_mapped_rings_free(struct op_mapped_rings *mapped)
{
	op_mapped_rings_unmap(mapped);
	op_batch_free(&mapped->batch);
}

bool op_local_kernel_has_callers(void)
{
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;

	return !op_failed(op_kernel_read_running(NULL, NULL, &kernel)) && kernel->symbols &&
	       op_guest_keeps_frame_pointers(kernel);
}
