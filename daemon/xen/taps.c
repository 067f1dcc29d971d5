// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/xen/taps.h"

#include "daemon/guest/linux.h"
#include "libutil/clock.h"

struct op_error *op_taps_add(struct op_taps *taps, const struct op_ring_area *area,
			     struct op_ring like)
{
	void *mapping = NULL;

	OP_TRY_ALLOC(op_vec_reserve(&taps->areas, taps->areas.count + 1));

	int errnum = op_xenoprof_map(taps->xen, area, &mapping);

	if (errnum)
		return op_error_from_errno(errnum, "cannot map xenoprof's rings");
	taps->areas.items[taps->areas.count++] = (struct op_mapped_area){ *area, mapping };
	taps->read_ns = op_clock_ns(CLOCK_MONOTONIC);
	for (like.vcpu = 0; like.vcpu < area->nr_rings; like.vcpu++) {
		like.memory = (char *)mapping + (size_t)like.vcpu * area->ring_size;
		like.size = area->ring_size;
		op_ring_begin(&like);
		OP_TRY_ALLOC(op_vec_push(&taps->rings, like));
	}
	return NULL;
}

uint64_t op_taps_interval(const struct op_taps *taps, double mhz)
{
	uint32_t capacity = UINT32_MAX;

	op_vec_each(mapped, &taps->areas)
		capacity = OP_MIN(capacity, op_ring_capacity(mapped->area.ring_size));
	return op_program_drain_interval(taps->program, capacity, mhz);
}

void op_taps_read(struct op_taps *taps)
{
	if (!taps->batch.samples.count)
		taps->batch.since_ns = taps->read_ns;
	taps->read_ns = op_clock_ns(CLOCK_MONOTONIC);
	op_vec_each(ring, &taps->rings)
		taps->failed |= !op_ring_read(ring, taps->program->callgraph, &taps->batch);
	taps->batch.until_ns = op_clock_ns(CLOCK_MONOTONIC);
}

struct op_error *op_taps_hand_over(struct op_taps *taps, const struct op_sink *sink)
{
	OP_TRY_ALLOC(!taps->failed);
	return op_batch_hand_over(&taps->batch, taps->program, sink);
}

void op_taps_unmap(struct op_taps *taps)
{
	op_vec_each(mapped, &taps->areas)
		op_xenoprof_unmap(taps->xen, &mapped->area, mapped->mapping);
	op_vec_free(&taps->areas);
	op_vec_free(&taps->rings);
}

void op_taps_free(struct op_taps *taps)
{
	op_taps_unmap(taps);
	op_batch_free(&taps->batch);
}

bool op_local_kernel_has_callers(void)
{
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;

	return !op_failed(op_kernel_read_running(NULL, NULL, &kernel)) && kernel->symbols &&
	       op_guest_keeps_frame_pointers(kernel);
}
