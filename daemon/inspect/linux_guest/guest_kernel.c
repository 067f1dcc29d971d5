// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/guest_kernel.h"

#include "daemon/inspect/linux_guest/kernel/kernel.h"
#include "libutil/clock.h"

/* A kernel can be replaced within one domain, by kexec. Looking costs one register read. */
#define RECHECK_NS (10 * OP_NS_PER_S)
#define MAX_RETRY_SHIFT 10 /* a guest that is not Linux is searched again after 17 minutes */

static struct op_error *unnamed_kernel(const struct op_guest_kernel *known, struct op_kernel **ret)
{
	const struct op_domain *domain = &known->guest->domain;
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = calloc(1, sizeof(*kernel));
	char *why;

	OP_TRY_ALLOC(kernel &&
		     asprintf(&why, "the kernel of domain %u (%s) has no names: %s", domain->id,
			      domain->name, known->search.error->message) >= 0);
	kernel->why_unnamed = why;
	*ret = op_steal(kernel);
	return NULL;
}

static struct op_error *open_inspector(struct op_guest_kernel *known)
{
	struct op_kernel_search *search = &known->search;

	if (!search->wants_layout)
		return op_error_new(OP_ERR_USAGE, "it was recorded with --guest-detail=kernel; "
						  "record with --guest-detail=programs");
	if (search->layout)
		return op_guest_inspector_open(&known->guest->ref, known->kernel, search->layout,
					       search->kernel_root, &known->inspector);

	struct op_error *cause = search->layout_error ? op_steal(search->layout_error)
						      : op_error_new(search->error->code, "%s",
								     search->error->message);

	return op_error_advise(cause, "programs are known only in 64-bit Linux with BTF, "
				      "as the usual distributions build it");
}

/* Of a new kernel. */
static struct op_error *inspect(struct op_guest_kernel *known, const struct op_notifier *notifier)
{
	const struct op_domain *domain = &known->guest->domain;
	op_autoerror struct op_error *refusal = open_inspector(known);

	known->keeps_frame_pointers =
		known->kernel->symbols && op_guest_keeps_frame_pointers(known->kernel);
	known->uses_single_tables = known->announced = false;
	if (!refusal)
		return NULL;
	if (known->search.wants_layout && known->kernel->symbols)
		op_notify(notifier, OP_WARNING, "the programs of domain %u (%s) have no names: %s",
			  domain->id, domain->name, refusal->message);
	OP_TRY_ALLOC(known->why_opaque = strdup(refusal->message));
	return NULL;
}

static void plan_next_search(struct op_guest_kernel *known)
{
	struct op_kernel_search *search = &known->search;
	uint64_t delay_ns = RECHECK_NS;

	search->known_entry = search->error ? 0 : search->entry;
	if (!search->error)
		known->failures = 0;
	else if (!search->entry) /* costs as little as a recheck */
		delay_ns = OP_NS_PER_S;
	else
		delay_ns = OP_NS_PER_S << OP_MIN(known->failures, MAX_RETRY_SHIFT);
	known->failures += search->error && search->entry;
	known->next_search_ns = op_clock_ns(CLOCK_MONOTONIC) + delay_ns;
}

struct op_error *op_guest_kernel_take_answer(struct op_guest_kernel *known, op_kernel_pool *pool,
					     const struct op_notifier *notifier,
					     const struct op_sink *sink)
{
	const struct op_domain *domain = &known->guest->domain;
	struct op_kernel_search *search = &known->search;
	struct op_kernel *old = known->kernel;
	struct op_error *err = NULL;

	known->under_shim |= search->under_shim;
	if (search->image_error && !known->failures)
		op_notify(notifier, OP_WARNING,
			  "not using the --passive-images file of domain %u (%s): %s", domain->id,
			  domain->name, search->image_error->message);

	/* A guest that has ended cannot be read, and its last samples still need their names. */
	if (search->kernel) {
		op_kernel_pool_share(pool, search->kernel);
		known->kernel = op_steal(search->kernel);
	} else if (search->error && !(old && old->symbols && !search->entry)) {
		err = unnamed_kernel(known, &known->kernel);
	}
	plan_next_search(known);
	if (err || known->kernel == old) {
		op_kernel_search_clear(search);
		return err;
	}

	/* The sink may use what is old until it has the new. */
	struct op_guest_inspector *old_inspector = op_steal(known->inspector);
	op_autofree char *old_reason = op_steal(known->why_opaque);

	op_call_sites_free(&known->call_sites);
	err = inspect(known, notifier);
	op_kernel_search_clear(search);
	if (sink && !err)
		err = op_guest_kernel_announce(known, sink);
	op_guest_inspector_close(old_inspector);
	op_kernel_pool_release(pool, old);
	return err;
}

struct op_error *op_guest_kernel_announce(struct op_guest_kernel *known, const struct op_sink *sink)
{
	if (!known->kernel || known->announced)
		return NULL;
	known->announced = true;

	const struct op_raw_kernel news = {
		.domain = known->guest->domain.id,
		.kernel = known->kernel,
		.why_opaque = known->why_opaque,
		.inspector = known->inspector ? op_guest_inspector_share(known->inspector) : NULL,
	};

	return op_sink_put(sink,
			   &(struct op_record){ .type = OP_RECORD_GUEST_KERNEL, .kernel = news });
}

void op_guest_kernel_free(struct op_guest_kernel *known, op_kernel_pool *pool)
{
	op_kernel_search_clear(&known->search);
	op_call_sites_free(&known->call_sites);
	op_guest_inspector_close(known->inspector);
	free(known->why_opaque);
	op_kernel_pool_release(pool, known->kernel);
	free(known);
}
