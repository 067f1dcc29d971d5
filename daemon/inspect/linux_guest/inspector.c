// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/inspector.h"

#include "daemon/vmm/xen/shim.h"
#include "libutil/clock.h"

/* A kernel can be replaced within one domain, by kexec. Looking costs one register read. */
#define RECHECK_NS (10 * OP_NS_PER_S)
#define MAX_RETRY_SHIFT 10 /* a guest that is not Linux is searched again after 17 minutes */

static struct op_error *unnamed_kernel(const struct op_guest *guest, struct op_kernel **ret)
{
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = calloc(1, sizeof(*kernel));
	char *why;

	OP_TRY_ALLOC(kernel &&
		     asprintf(&why, "the kernel of domain %u (%s) has no names: %s",
			      guest->domain.id, guest->name, guest->search.error->message) >= 0);
	kernel->why_unnamed = why;
	*ret = op_steal(kernel);
	return NULL;
}

static void plan_next_search(struct op_guest *guest)
{
	struct op_kernel_search *search = &guest->search;
	uint64_t delay_ns = RECHECK_NS;

	search->known_entry = search->error ? 0 : search->entry;
	if (!search->error)
		guest->failures = 0;
	else if (!search->entry) /* costs as little as a recheck */
		delay_ns = OP_NS_PER_S;
	else
		delay_ns = OP_NS_PER_S << OP_MIN(guest->failures, MAX_RETRY_SHIFT);
	guest->failures += search->error && search->entry;
	guest->next_search_ns = op_clock_ns(CLOCK_MONOTONIC) + delay_ns;
}

struct op_error *op_guest_take_answer(struct op_guest *guest, op_kernel_pool *pool,
				      const struct op_notifier *notifier,
				      const struct op_sink *sink)
{
	struct op_kernel_search *search = &guest->search;
	struct op_kernel *old = guest->kernel;
	struct op_error *err = NULL;

	guest->searching = false;
	guest->under_shim |=
		guest->domain.type == OP_DOMAIN_PVH && op_is_shim_address(search->entry);
	if (search->image_error && !guest->failures)
		op_notify(notifier, OP_WARNING,
			  "not using the --passive-images file of domain %u (%s): %s",
			  guest->domain.id, guest->name, search->image_error->message);

	/* A guest that has ended cannot be read, and its last samples still need their names. */
	if (search->kernel) {
		op_kernel_pool_share(pool, search->kernel);
		guest->kernel = op_steal(search->kernel);
	} else if (search->error && !(old && old->symbols && !search->entry)) {
		err = unnamed_kernel(guest, &guest->kernel);
	}
	plan_next_search(guest);
	op_kernel_search_clear(search);
	if (err || guest->kernel == old)
		return err;

	op_call_sites_free(&guest->call_sites);
	guest->has_callers = guest->kernel->symbols && op_guest_keeps_frame_pointers(guest->kernel);
	guest->kernel_announced = false;
	if (sink)
		err = op_guest_announce(guest, sink);
	op_kernel_pool_release(pool, old);
	return err;
}

struct op_error *op_guest_announce(struct op_guest *guest, const struct op_sink *sink)
{
	OP_TRY(op_sink_put(
		sink, &(struct op_record){ .type = OP_RECORD_DOMAIN, .domain = &guest->domain }));
	OP_TRY(op_sink_tally(sink, OP_SOURCE_XEN_TIMER, guest->domain.id, OP_LOST_UNREADABLE,
			     guest->missed));
	guest->domain.cpu_ns = guest->domain.paused_ns = guest->missed = 0;
	guest->announced = true;
	if (!guest->kernel || guest->kernel_announced)
		return NULL;
	guest->kernel_announced = true;
	return op_sink_put(sink,
			   &(struct op_record){ .type = OP_RECORD_GUEST_KERNEL,
						.kernel = { guest->domain.id, guest->kernel } });
}

const struct op_symbol *op_guest_function(const struct op_guest *guest, uint64_t address)
{
	const struct op_kernel *kernel = guest->kernel;

	return kernel && kernel->symbols ? op_symtab_find(kernel->symbols, address - kernel->base)
					 : NULL;
}
