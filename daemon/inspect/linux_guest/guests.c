// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/guests.h"

#include "daemon/inspect/linux_guest/guest_kernel.h"
#include "daemon/inspect/linux_guest/kernel/symbol_worker.h"
#include "daemon/inspect/linux_guest/stacks/frames.h"
#include "daemon/inspect/linux_guest/upkeep.h"
#include "libutil/clock.h"
#include "libutil/escape.h"

struct op_linux_guests {
	struct op_describer describer;
	const struct op_guest_tracker *tracker;
	const struct op_settings *settings;
	const struct op_notifier *notifier;
	struct op_map kernels; /* a struct op_guest_kernel by each guest's serial */
	op_kernel_pool pool;
	struct op_symbol_worker *worker; /* NULL until it is needed */
	uint64_t renewal_due_ns;
};

/* NULL for a guest that the tracker has added since the last update. */
static struct op_guest_kernel *find(const struct op_linux_guests *guests,
				    const struct op_guest *guest)
{
	return op_map_get(&guests->kernels, guest->serial);
}

static struct op_error *add_guest(struct op_linux_guests *guests, const struct op_guest *guest)
{
	op_autofree struct op_guest_kernel *known = calloc(1, sizeof(*known));

	OP_TRY_ALLOC(known && op_map_put(&guests->kernels, guest->serial, known));
	known->guest = guest;
	known->search.guest = guest->ref;
	known->search.wants_layout = guests->settings->guest_detail != OP_DETAIL_KERNEL;
	known->search.image = op_selection_image(
		guests->settings, (struct op_named_domain){ guest->domain.id, guest->domain.name });
	known = NULL;
	return NULL;
}

/* The sink has heard from the tracker that such a guest is gone, so its kernel may go too. */
static void forget_gone_guests(struct op_linux_guests *guests)
{
	op_map_each(entry, &guests->kernels)
		((struct op_guest_kernel *)entry->value)->guest = NULL;
	op_vec_each(guest, &guests->tracker->guests) {
		struct op_guest_kernel *known = find(guests, *guest);

		if (known)
			known->guest = *guest;
	}
	for (size_t i = guests->kernels.entries.count; i-- > 0;) {
		struct op_map_entry entry = guests->kernels.entries.items[i];
		struct op_guest_kernel *known = entry.value;

		if (known->guest)
			continue;
		op_map_remove(&guests->kernels, entry.key);
		op_guest_kernel_free(known, &guests->pool);
	}
}

static struct op_error *follow_tracker(struct op_linux_guests *guests)
{
	forget_gone_guests(guests);
	op_vec_each(guest, &guests->tracker->guests)
		if (!find(guests, *guest))
			OP_TRY(add_guest(guests, *guest));
	return NULL;
}

static struct op_error *begin_due_searches(struct op_linux_guests *guests)
{
	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);

	op_map_each(entry, &guests->kernels) {
		struct op_guest_kernel *known = entry->value;

		if (known->searching || known->guest->ended || now_ns < known->next_search_ns)
			continue;
		if (!guests->worker)
			OP_TRY(op_symbol_worker_open(guests->tracker->vmm->ops, &guests->worker));
		known->searching = true;
		op_guest_hold(known->guest);
		op_symbol_worker_submit(guests->worker, &known->search);
	}
	return NULL;
}

static struct op_error *take_answers(struct op_linux_guests *guests, const struct op_sink *sink)
{
	/* The last update of a run waits, so that its samples get their names. */
	bool wait = !guests->tracker->started;

	for (struct op_kernel_search *search;
	     guests->worker && (search = op_symbol_worker_collect(guests->worker, wait));) {
		struct op_guest_kernel *known = (struct op_guest_kernel *)search;

		known->searching = false;
		op_guest_release(known->guest);
		OP_TRY(op_guest_kernel_take_answer(known, &guests->pool, guests->notifier, sink));
	}
	return NULL;
}

static struct op_error *guests_update(struct op_describer *describer, const struct op_sink *sink)
{
	struct op_linux_guests *guests = (struct op_linux_guests *)describer;

	OP_TRY(follow_tracker(guests));
	OP_TRY(begin_due_searches(guests));
	OP_TRY(take_answers(guests, sink));
	/* Those that were found at the opening, when there was no sink. */
	op_map_each(entry, &guests->kernels)
		OP_TRY(op_guest_kernel_announce(entry->value, sink));
	return op_guests_upkeep(&guests->kernels, guests->tracker->started, &guests->renewal_due_ns,
				&describer->interval_ns);
}

static void guests_status(const struct op_describer *describer, struct op_buffer *out)
{
	const struct op_linux_guests *guests = (const struct op_linux_guests *)describer;

	op_vec_each(item, &guests->tracker->guests) {
		const struct op_guest *guest = *item;
		const struct op_guest_kernel *known = find(guests, guest);
		const struct op_kernel *kernel = known ? known->kernel : NULL;

		if (guest->ended)
			continue;
		op_buffer_printf(out, "Passive domain %u (", guest->domain.id);
		op_escape(out, guest->domain.name);
		op_buffer_printf(out, "): %s, symbols: ", op_domain_type_name(guest->domain.type));
		if (!kernel || !kernel->symbols)
			op_buffer_puts(out, kernel ? "none" : "being searched for");
		else
			op_escape(out, kernel->path ? kernel->path : "from its memory");
		op_buffer_puts(out, "\n");
		if (kernel && kernel->symbols && known->search.wants_layout && known->why_opaque)
			op_buffer_printf(out, "  Its programs have no names: %s\n",
					 known->why_opaque);
	}
}

static void guests_close(struct op_describer *describer)
{
	struct op_linux_guests *guests = (struct op_linux_guests *)describer;

	op_symbol_worker_close(guests->worker);
	op_map_each(entry, &guests->kernels)
		op_guest_kernel_free(entry->value, &guests->pool);
	op_map_free(&guests->kernels);
	op_vec_free(&guests->pool);
	free(guests);
}

static const struct op_describer_ops guests_ops = {
	.update = guests_update,
	.status = guests_status,
	.close = guests_close,
};

static struct op_error *search_now(struct op_linux_guests *guests, struct op_guest_kernel *known)
{
	op_kernel_search_run(&known->search);
	if (known->search.image_unreadable)
		return op_error_advise(
			op_error_wrap(op_steal(known->search.image_error), "--passive-images"),
			"without that option, a Linux guest's symbols come from its memory");
	OP_TRY(op_guest_kernel_take_answer(known, &guests->pool, guests->notifier, NULL));
	if (!known->kernel->symbols)
		op_notify(guests->notifier, OP_WARNING, "%s", known->kernel->why_unnamed);
	return NULL;
}

struct op_error *op_linux_guests_open(const struct op_guest_tracker *tracker,
				      const struct op_settings *settings,
				      const struct op_notifier *notifier,
				      struct op_linux_guests **ret)
{
	struct op_linux_guests *guests = malloc(sizeof(*guests));

	OP_TRY_ALLOC(guests);
	*guests = (struct op_linux_guests){
		.describer = { &guests_ops, OP_NS_PER_S },
		.tracker = tracker,
		.settings = settings,
		.notifier = notifier,
	};

	op_cleanup(op_describer_closep) struct op_describer *owner = &guests->describer;

	OP_TRY(follow_tracker(guests));
	op_map_each(entry, &guests->kernels)
		OP_TRY(search_now(guests, entry->value));
	*ret = (struct op_linux_guests *)op_steal(owner);
	return NULL;
}

struct op_describer *op_linux_guests_describer(struct op_linux_guests *guests)
{
	return &guests->describer;
}

struct op_kernel_traits op_linux_guest_traits(const struct op_linux_guests *guests,
					      const struct op_guest *guest)
{
	const struct op_guest_kernel *known = find(guests, guest);

	return (struct op_kernel_traits){ known && known->keeps_frame_pointers,
					  known && known->under_shim };
}

struct op_guest_inspector *op_linux_guest_inspector(const struct op_linux_guests *guests,
						    const struct op_guest *guest)
{
	const struct op_guest_kernel *known = find(guests, guest);

	return known ? known->inspector : NULL;
}

uint64_t op_linux_guest_address_space(struct op_linux_guests *guests, const struct op_guest *guest,
				      const struct op_vcpu_registers *registers)
{
	struct op_guest_kernel *known = find(guests, guest);
	uint64_t frame = op_page_root_frame(registers->page_root);

	/* With page-table isolation, Linux runs programs on the odd frame of a pair. */
	if (known && known->kernel && known->kernel->symbols && !registers->page_root.is_kernels) {
		known->uses_single_tables |= (registers->mode == OP_MODE_USER) && frame % 2 == 0;
		frame -= known->uses_single_tables ? 0 : frame % 2;
	}
	return frame * OP_GUEST_PAGE_SIZE;
}

bool op_linux_guest_is_idle(const struct op_linux_guests *guests, const struct op_guest *guest,
			    uint64_t ip)
{
	const struct op_guest_kernel *known = find(guests, guest);
	const struct op_kernel *kernel = known ? known->kernel : NULL;
	const struct op_symbol *function =
		kernel && kernel->symbols ? op_symtab_find(kernel->symbols, ip - kernel->base)
					  : NULL;

	return function &&
	       (strstr(function->name, "safe_halt") || !strcmp(function->name, "default_idle"));
}

size_t op_linux_guest_add_callers(struct op_linux_guests *guests, const struct op_guest *guest,
				  const struct op_vcpu_registers *registers, size_t max_callers,
				  uint64_t *chain, bool *ret_truncated)
{
	struct op_guest_kernel *known = find(guests, guest);
	struct op_guest_space space = op_guest_space(&guest->ref, registers);
	size_t found = 1, kept = 1;

	if (known && known->keeps_frame_pointers) {
		found += op_guest_walk_frames(&space, registers->sp, registers->bp, chain + 1,
					      max_callers);
		kept = op_callers_check(&known->call_sites, &space, known->kernel, chain, found);
	}
	*ret_truncated = found == 1 || kept < found || kept > max_callers;
	return kept;
}
