// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/upkeep.h"

#include "daemon/inspect/linux_guest/guest_kernel.h"
#include "libutil/clock.h"

#define MAX_MAPPED_NS OP_NS_PER_S

/* The time for names, of all guests together: in each interval, and when sampling has stopped. */
#define WORK_INTERVAL_NS (100 * OP_NS_PER_MS)
#define WORK_NS (10 * OP_NS_PER_MS)
#define LAST_WORK_NS OP_NS_PER_S

/* Those that had no work left get a part too, since new samples may have given them some. */
static struct op_error *work(const struct op_map *kernels, uint64_t ns, bool *ret_has_more)
{
	size_t nr_working = 0;

	op_map_each(entry, kernels)
		nr_working += ((struct op_guest_kernel *)entry->value)->has_work;
	*ret_has_more = false;
	op_map_each(entry, kernels) {
		struct op_guest_kernel *known = entry->value;
		size_t parts = known->has_work ? nr_working : kernels->entries.count;

		known->has_work = false;
		OP_TRY_ALLOC(!known->inspector ||
			     op_guest_inspector_work(known->inspector, ns / OP_MAX(parts, 1),
						     &known->has_work));
		*ret_has_more |= known->has_work;
	}
	return NULL;
}

static size_t count_costly(const struct op_map *kernels)
{
	size_t count = 0;

	op_map_each(entry, kernels) {
		const struct op_guest_kernel *known = entry->value;

		count += known->inspector && op_guest_inspector_is_costly(known->inspector);
	}
	return count;
}

struct op_error *op_guests_upkeep(const struct op_map *kernels, bool is_sampling,
				  uint64_t *renewal_due_ns, uint64_t *ret_interval_ns)
{
	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);
	bool renews = now_ns >= *renewal_due_ns, has_more;
	size_t nr_costly = count_costly(kernels);

	OP_TRY(work(kernels, is_sampling ? WORK_NS : LAST_WORK_NS, &has_more));
	op_map_each(entry, kernels) {
		struct op_guest_kernel *known = entry->value;
		const struct op_guest *guest = known->guest;

		if (!known->inspector)
			continue;
		op_guest_inspector_set_sampled(known->inspector, is_sampling && !guest->ended);
		/* A page that a guest gives up is not freed while it is mapped, and goes stale. */
		if (guest->pages != known->pages)
			op_guest_inspector_unmap(known->inspector);
		if (renews)
			op_guest_inspector_renew(known->inspector, nr_costly);
		known->pages = guest->pages;
	}
	if (renews)
		*renewal_due_ns = now_ns + MAX_MAPPED_NS;
	*ret_interval_ns = *renewal_due_ns - now_ns;
	if (has_more)
		*ret_interval_ns = OP_MIN(*ret_interval_ns, WORK_INTERVAL_NS);
	return NULL;
}
