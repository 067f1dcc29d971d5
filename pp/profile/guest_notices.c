// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/guest_notices.h"

#include <inttypes.h>

#include "pp/profile/percent.h"

#define NOTABLE_UNKNOWN_PERCENT 5
#define MOST_GUESTS_LISTED 8

/* What became of the samples of a domain that xenoprof could not place. */
struct estimates {
	uint64_t placed, with_true_frame, unguided, not_cycles;
	bool has_processes;
};

static void say_unplaced(const struct op_domain *domain, uint64_t count, const char *why,
			 const struct op_notifier *notifier)
{
	if (count)
		op_notify(notifier, OP_WARNING,
			  "%" PRIu64 " samples in domain %" PRIu32 " (%s) have no symbols: on AMD, "
			  "xenoprof's addresses in HVM and PVH guests are stale, and %s",
			  count, domain->id, domain->name, why);
}

static void say_estimates(const struct op_domain *domain, const struct estimates *counts,
			  const struct op_notifier *notifier)
{
	if (counts->placed)
		op_notify(notifier, OP_NOTICE,
			  "the %sfunctions of %" PRIu64 " samples in domain %" PRIu32
			  " (%s) are estimates: %s, so its total was shared out as the timer's "
			  "samples fell",
			  counts->has_processes ? "processes and " : "", counts->placed, domain->id,
			  domain->name,
			  counts->has_processes ? "xenoprof cannot tell them"
						: "xenoprof's addresses in it are stale");
	if (counts->with_true_frame)
		op_notify(notifier, OP_NOTICE,
			  "the processes and callers of %" PRIu64
			  " kernel samples in domain %" PRIu32
			  " (%s) are estimates, by the timer's samples in the same function; each "
			  "function's own count is measured",
			  counts->with_true_frame, domain->id, domain->name);
	say_unplaced(domain, counts->unguided,
		     "there are no timer samples to place them by; record with --source=auto or "
		     "xen-timer",
		     notifier);
	say_unplaced(domain, counts->not_cycles,
		     "the timer can place only cycles; a PV guest has no such limit", notifier);
}

static void count_estimate(struct estimates *counts, const struct op_slice *data,
			   const struct op_sample *sample)
{
	const struct op_sample_key *key = &sample->key;
	bool has_process = op_key_text(data, key, OP_BY_PROCESS);
	bool cycles = data->events.items[key->event].unit == OP_UNIT_CYCLES;

	/* Nothing was estimated of user space that is one bucket all the same. */
	if (key->mode == OP_MODE_USER && !has_process)
		return;
	if (key->flags & OP_SAMPLE_TRUE_FRAME) {
		counts->with_true_frame += sample->count;
	} else if (key->flags & OP_SAMPLE_ESTIMATED) {
		counts->placed += sample->count;
		counts->has_processes |= has_process;
	} else if (key->flags & OP_SAMPLE_STALE && key->mode != OP_MODE_USER) {
		*(cycles ? &counts->unguided : &counts->not_cycles) += sample->count;
	}
}

struct op_error *op_notices_estimates(const struct op_slice *data,
				      const struct op_notifier *notifier)
{
	op_autofree struct estimates *counts = calloc(data->domains.count + 1, sizeof(*counts));

	OP_TRY_ALLOC(counts);
	op_vec_each(sample, &data->samples)
		if (sample->key.flags & (OP_SAMPLE_STALE | OP_SAMPLE_ESTIMATED))
			count_estimate(&counts[sample->key.domain], data, sample);
	for (size_t i = 0; i < data->domains.count; i++)
		say_estimates(&data->domains.items[i], &counts[i], notifier);
	return NULL;
}

/* The user samples of a domain. */
struct programs {
	uint64_t total, unknown;
	const char *why; /* interned in the slice; NULL if there is nothing to say */
};

/* Says the reason of domain @first, and clears it in all that have the same. */
static struct op_error *say_reason(const struct op_slice *data, struct programs *programs,
				   size_t first, const struct op_notifier *notifier)
{
	op_autobuffer struct op_buffer guests = { 0 };
	const char *why = programs[first].why;
	bool some_are_known = false;
	size_t count = 0;

	for (size_t i = first; i < data->domains.count; i++) {
		if (programs[i].why != why)
			continue;
		programs[i].why = NULL;
		some_are_known |= programs[i].unknown < programs[i].total;
		if (count++ < MOST_GUESTS_LISTED) {
			op_buffer_puts(&guests, guests.size ? ", " : "");
			op_put_domain_title(&guests, data, i);
		}
	}
	if (count > MOST_GUESTS_LISTED)
		op_buffer_printf(&guests, " and %zu more", count - MOST_GUESTS_LISTED);
	op_notify(notifier, OP_NOTICE, "%sprograms in %s are not known: %s",
		  some_are_known ? "some " : "", op_buffer_text(&guests), why);
	return op_buffer_check(&guests);
}

struct op_error *op_notices_unknown_programs(const struct op_slice *data,
					     const struct op_notifier *notifier)
{
	op_autofree struct programs *programs = calloc(data->domains.count + 1, sizeof(*programs));

	OP_TRY_ALLOC(programs);
	op_vec_each(sample, &data->samples) {
		const struct op_image *image = &data->images.items[op_sample_image(data, sample)];
		struct programs *own = &programs[sample->key.domain];

		own->total += sample->key.mode == OP_MODE_USER ? sample->count : 0;
		if (image->kind == OP_IMAGE_GUEST_USER && *image->why_unnamed &&
		    sample->key.application == OP_NONE) {
			own->unknown += sample->count;
			own->why = image->why_unnamed;
		}
	}
	for (size_t i = 0; i < data->domains.count; i++)
		if (op_share(programs[i].unknown, programs[i].total) <= NOTABLE_UNKNOWN_PERCENT)
			programs[i].why = NULL;
	for (size_t i = 0; i < data->domains.count; i++)
		if (programs[i].why)
			OP_TRY(say_reason(data, programs, i, notifier));
	return NULL;
}
