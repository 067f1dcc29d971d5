// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * An unwinder that uses tables knows when it has stopped early. A walk by frame pointers does not,
 * so there a stack counts as whole only if it is seen to reach the start of its thread.
 */
#include "pp/profile/short_stacks.h"

#include <inttypes.h>

#include "libop/settings/settings.h"
#include "libutil/text.h"
#include "pp/profile/percent.h"

#define NOTABLE_SHORT_PERCENT 10
#define FEWEST_STACKS 20

/* What a stack has, from its outermost frame to its innermost. */
struct reach {
	uint16_t depth;
	bool has_user_code;
	bool begins_in_libc;
	bool has_start;
};

static bool is_start(const char *name)
{
	static const char *const starts[] = { "main",
					      "_start",
					      "__libc_start_main",
					      "__libc_start_call_main",
					      "start_thread",
					      "clone",
					      "clone3",
					      "__clone",
					      "__clone3",
					      "_dl_start",
					      "_dl_start_user",
					      "runtime.goexit",
					      "runtime.mstart",
					      "runtime.rt0_go",
					      "runtime.mcall",
					      "runtime.morestack",
					      "runtime.sigtramp" };
	struct op_span bare = op_span_of(name ?: "");

	/* Go's linker adds this to the names of functions in assembly. */
	op_span_eat_suffix(&bare, ".abi0");
	for (size_t i = 0; i < OP_ARRAY_SIZE(starts); i++)
		if (op_span_is(bare, starts[i]))
			return true;
	return false;
}

static bool is_libc(const char *label)
{
	static const char *const names[] = { "libc.so", "libc-", "libpthread", "ld-" };

	for (size_t i = 0; i < OP_ARRAY_SIZE(names); i++)
		if (!strncmp(label, names[i], strlen(names[i])))
			return true;
	return false;
}

/* What is known of each function. There are far fewer of them than of stacks. */
struct role {
	bool is_start, in_libc;
};

static struct reach extend(const struct op_profile *profile, const struct role *roles,
			   struct reach outer, uint32_t frame)
{
	const struct op_names *names = profile->names;
	const struct op_place *place = &names->places.items[frame];
	uint32_t image = profile->data->frames.items[frame].image;
	bool is_user = profile->data->images.items[image].kind <= OP_IMAGE_ANON;
	bool in_libc = is_user && roles[place->function].in_libc;
	struct reach reach = outer;

	while (place->outer != OP_NONE)
		place = &names->places.items[place->outer];
	reach.depth++;
	reach.has_user_code |= is_user;
	reach.begins_in_libc |= in_libc && !outer.depth;
	/* libc calls main() and threads, from functions that have no name once it is stripped. */
	reach.has_start |=
		is_user && (roles[place->function].is_start || (outer.begins_in_libc && !in_libc));
	return reach;
}

static void say_remedy(const struct op_setup *setup, const char *how_many,
		       const struct op_notifier *notifier)
{
	if (setup->follows_frame_pointers)
		op_notify(notifier, OP_WARNING,
			  "%s fall short, most likely in code without frame pointers; record with "
			  "--unwind=dwarf, or build with them",
			  how_many);
	else if (setup->stack_size < OP_LARGEST_STACK_SIZE)
		op_notify(notifier, OP_WARNING,
			  "%s fall short, most likely as only %" PRIu32
			  " bytes of each were copied; record "
			  "with --stack-size=64K",
			  how_many, setup->stack_size);
	else
		op_notify(notifier, OP_WARNING,
			  "%s fall short: they are deeper than the 64K that the kernel can copy, "
			  "or pass "
			  "through code without unwind tables; build with frame pointers, and "
			  "record with "
			  "--unwind=fp",
			  how_many);
}

static void judge_event(const struct op_profile *profile, const struct reach *reaches,
			uint32_t event, bool needs_whole, const struct op_notifier *notifier)
{
	const struct op_slice *data = profile->data;
	const bool is_wait = data->events.items[event].measure == OP_MEASURE_WAITING_TIME;
	uint64_t all = 0, cut = 0, found = 0, at_limit = 0;
	char how_many[128];

	op_vec_each(sample, &data->samples) {
		const struct op_sample_key *key = &sample->key;
		const struct reach *reach = &reaches[key->stack];
		uint64_t amount = is_wait ? sample->weight : sample->count;

		if (key->event != event || !reach->has_user_code ||
		    (key->source != OP_SOURCE_PERF && key->source != OP_SOURCE_SWITCHES))
			continue;
		all += amount;
		if (reach->has_start ||
		    !(data->setup.follows_frame_pointers || key->flags & OP_SAMPLE_TRUNCATED))
			continue;
		/* Only a thread that /proc has shown to be waiting has its wait in user mode. */
		if (is_wait && key->mode == OP_MODE_USER)
			found += amount;
		else
			*(reach->depth > data->setup.callgraph ? &at_limit : &cut) += amount;
	}
	if (all < FEWEST_STACKS)
		return;
	if (op_share(found, all) > NOTABLE_SHORT_PERCENT)
		op_notify(notifier, OP_WARNING,
			  "the stacks of %.1f %% of the waiting fall short, as its start was not "
			  "recorded; begin the recording before the wait",
			  op_share(found, all));
	if (needs_whole && op_share(at_limit, all) > NOTABLE_SHORT_PERCENT)
		op_notify(notifier, OP_WARNING,
			  "%.1f %% of the stacks end after %" PRIu32
			  " callers, so the totals of outer functions are too low; record with a "
			  "deeper --callgraph",
			  op_share(at_limit, all), data->setup.callgraph);
	if (op_share(cut, all) <= NOTABLE_SHORT_PERCENT)
		return;
	if (is_wait)
		snprintf(how_many, sizeof(how_many), "the stacks of %.1f %% of the waiting",
			 op_share(cut, all));
	else
		snprintf(how_many, sizeof(how_many), "%" PRIu64 " of %" PRIu64 " stacks (%.1f %%)",
			 cut, all, op_share(cut, all));
	say_remedy(&data->setup, how_many, notifier);
}

struct op_error *op_notices_short_stacks(const struct op_profile *profile, bool needs_whole,
					 const struct op_notifier *notifier)
{
	const struct op_slice *data = profile->data;

	if (!data->setup.follows_frame_pointers && !data->setup.stack_size)
		return NULL;

	op_autofree struct reach *reaches = calloc(data->stacks.count + 1, sizeof(*reaches));
	op_autofree struct role *roles =
		calloc(profile->names->functions.count + 1, sizeof(*roles));

	OP_TRY_ALLOC(reaches && roles);
	for (size_t i = 0; i < profile->names->functions.count; i++) {
		const struct op_function *function = &profile->names->functions.items[i];

		roles[i] = (struct role){ is_start(function->name),
					  is_libc(profile->labels[function->image].own.brief) };
	}
	for (size_t i = 0; i < data->stacks.count; i++) {
		const struct op_stack *stack = &data->stacks.items[i];

		reaches[i] = extend(profile, roles,
				    stack->caller == OP_NONE ? (struct reach){ 0 }
							     : reaches[stack->caller],
				    stack->frame);
	}
	for (size_t event = 0; event < data->events.count; event++)
		judge_event(profile, reaches, event, needs_whole, notifier);
	return NULL;
}
