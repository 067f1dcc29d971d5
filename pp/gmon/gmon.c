// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/gmon/gmon.h"

#include <inttypes.h>

#include "pp/profile/percent.h"
#include "pp/symbols/code.h"

#define TAG_HISTOGRAM 0
#define TAG_ARC 1
#define BIN_SIZE 2 /* the finest that gprof knows */
#define MAX_EMPTY_BINS 64

/* Samples in the bin at address @from, or stacks with a call from @from to @to. */
struct tally {
	uint64_t from, to, count;
};

typedef OP_VEC(struct tally) tally_list;

struct gmon {
	const struct op_profile *profile;
	uint32_t image;
	size_t address_size;
	uint64_t total;
	uint64_t *by_function;
	tally_list bins, arcs;
};

static void gmon_free(struct gmon *gmon)
{
	free(gmon->by_function);
	op_vec_free(&gmon->bins);
	op_vec_free(&gmon->arcs);
}

static bool same_binary(const struct op_profile *profile, uint32_t a, uint32_t b)
{
	const char *file = profile->names->origins[a].file.path;
	const struct op_slice *data = profile->data;
	bool in_guest = op_image_is_inside_guest(data, &data->images.items[a]) ||
			op_image_is_inside_guest(data, &data->images.items[b]);

	/* One file may have named the programs of several machines. */
	if (in_guest && profile->labels[a].own.full != profile->labels[b].own.full)
		return false;
	return a == b || (file && file == profile->names->origins[b].file.path);
}

/* Finds the first binary with samples, and another if there is one. */
static void find_binaries(const struct op_profile *profile, bool programs_only, uint32_t found[2])
{
	found[0] = found[1] = OP_NONE;
	op_vec_each(sample, &profile->data->samples) {
		uint32_t image = op_sample_image(profile->data, sample);

		if ((sample->key.flags & OP_SAMPLE_ARC) ||
		    (programs_only && image != sample->key.application))
			continue;
		if (found[0] == OP_NONE)
			found[0] = image;
		else if (!same_binary(profile, found[0], image))
			found[1] = image;
	}
}

static struct op_error *choose_binary(struct gmon *gmon)
{
	const struct op_profile *profile = gmon->profile;
	op_autofiles struct op_files files = { 0 };
	uint32_t all[2], programs[2];

	if (profile->data->events.count > 1)
		return op_error_new(OP_ERR_USAGE, "gprof takes one event, and the profile has "
						  "several; choose one with event:NAME");
	find_binaries(profile, false, all);
	find_binaries(profile, true, programs);
	if (all[0] == OP_NONE)
		return op_error_new(OP_ERR_NOT_FOUND, "the selection has calls but no samples");

	const uint32_t *found = programs[0] != OP_NONE ? programs : all;

	if (found[1] != OP_NONE)
		return op_error_new(
			OP_ERR_USAGE,
			"gprof takes one binary, and both %s and %s have samples; choose "
			"one with lib-image:PATH or domain:NAME",
			profile->labels[found[0]].own.full, profile->labels[found[1]].own.full);
	gmon->image = found[0];
	OP_TRY(op_files_reopen(&files, profile->data, profile->names, gmon->image));

	const struct op_object *object = op_files_symbols(&files);

	if (!object)
		return op_error_new(
			OP_ERR_NOT_FOUND,
			"gprof needs the ELF file of %s; name its folder with --image-path",
			profile->labels[gmon->image].own.full);
	gmon->address_size = object->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	return NULL;
}

/* The place of @frame, if it is in the chosen binary. */
static const struct op_place *place_of(const struct gmon *gmon, uint32_t frame)
{
	const struct op_profile *profile = gmon->profile;

	return same_binary(profile, gmon->image, profile->data->frames.items[frame].image)
		       ? &profile->names->places.items[frame]
		       : NULL;
}

static const struct op_place *sampled_place(const struct gmon *gmon, const struct op_sample *sample)
{
	if (sample->key.flags & OP_SAMPLE_ARC)
		return NULL;
	return place_of(gmon, op_sample_frame(gmon->profile->data, sample));
}

/* gprof would charge code that has no symbol to the function before it. */
static const struct op_function *known_function(const struct gmon *gmon,
						const struct op_place *place)
{
	const struct op_function *function =
		&gmon->profile->names->functions.items[place->function];
	struct op_span name = op_span_of(function->raw_name ?: "");

	return function->linked && !op_span_eat_suffix(&name, "@plt") ? function : NULL;
}

/* gprof gives a bin that two functions share to the second, so the first keeps out of it. */
static uint64_t bin_of(const struct op_function *function, uint64_t address)
{
	uint64_t bin = address / BIN_SIZE;

	if (bin == (function->address + function->size) / BIN_SIZE &&
	    bin > function->address / BIN_SIZE)
		bin--;
	return bin * BIN_SIZE;
}

static struct op_error *collect_bins(struct gmon *gmon, double threshold,
				     const struct op_notifier *notifier)
{
	const struct op_profile *profile = gmon->profile;
	uint64_t unknown = 0;

	OP_TRY_ALLOC(gmon->by_function = calloc(profile->names->functions.count, sizeof(uint64_t)));
	op_vec_each(sample, &profile->data->samples) {
		const struct op_place *place = sampled_place(gmon, sample);

		if (!place)
			continue;
		gmon->by_function[profile->representative[place->function]] += sample->count;
		gmon->total += sample->count;
		unknown += known_function(gmon, place) ? 0 : sample->count;
	}
	op_vec_each(sample, &profile->data->samples) {
		const struct op_place *place = sampled_place(gmon, sample);
		const struct op_function *function = place ? known_function(gmon, place) : NULL;

		if (function &&
		    op_share(gmon->by_function[profile->representative[place->function]],
			     gmon->total) >= threshold)
			OP_TRY_ALLOC(op_vec_push(&gmon->bins,
						 (struct tally){ bin_of(function, place->address),
								 0, sample->count }));
	}
	if (unknown)
		op_notify(notifier, OP_NOTICE,
			  "%" PRIu64
			  " samples lie in PLT stubs or have no symbol, and are left out",
			  unknown);
	if (!gmon->bins.count)
		return op_error_new(OP_ERR_NOT_FOUND,
				    "no function of %s is left to write; see opreport -l",
				    profile->labels[gmon->image].own.full);
	return NULL;
}

static struct op_error *collect_arcs(struct gmon *gmon)
{
	const struct op_slice *data = gmon->profile->data;
	op_autofree uint64_t *through = calloc(data->stacks.count, sizeof(*through));

	OP_TRY_ALLOC(through);
	/* A stack comes after its caller, so one pass backwards carries every count outwards. */
	op_vec_each(sample, &data->samples)
		through[sample->key.stack] += sample->count;
	for (size_t i = data->stacks.count; i--;) {
		const struct op_stack *stack = &data->stacks.items[i];

		if (stack->caller == OP_NONE || !through[i])
			continue;
		through[stack->caller] += through[i];

		const struct op_place *from =
			place_of(gmon, data->stacks.items[stack->caller].frame);
		const struct op_place *to = place_of(gmon, stack->frame);
		const struct op_function *callee = to ? known_function(gmon, to) : NULL;

		if (callee && from && known_function(gmon, from))
			OP_TRY_ALLOC(op_vec_push(
				&gmon->arcs,
				(struct tally){ from->address, callee->address, through[i] }));
	}
	return NULL;
}

static int compare_tallies(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return OP_COMPARE(a->from, b->from) ?: OP_COMPARE(a->to, b->to);
}

/* Sorts, and adds up equal ones as far as gprof can count. */
static void settle(tally_list *list)
{
	size_t kept = 0;

	op_vec_sort(list, compare_tallies);
	op_vec_each(tally, list) {
		if (kept && !compare_tallies(&list->items[kept - 1], tally))
			list->items[kept - 1].count += tally->count;
		else
			list->items[kept++] = *tally;
		list->items[kept - 1].count = OP_MIN(list->items[kept - 1].count, INT32_MAX);
	}
	list->count = kept;
}

/* Writes as much of the counts from @first to @last as 16 bits hold, and takes it off them. */
static void put_histogram(const struct gmon *gmon, struct tally *first, const struct tally *last,
			  struct op_buffer *out)
{
	static const char unit[15] = "samples";
	uint64_t low = first->from, bins = (last->from - low) / BIN_SIZE + 1;

	op_buffer_put_le(out, TAG_HISTOGRAM, 1);
	op_buffer_put_le(out, low, gmon->address_size);
	op_buffer_put_le(out, low + bins * BIN_SIZE, gmon->address_size);
	op_buffer_put_le(out, bins, 4);
	op_buffer_put_le(out, 1, 4); /* ticks in a unit */
	op_buffer_put(out, unit, sizeof(unit));
	op_buffer_puts(out, "1");
	for (uint64_t i = 0; i < bins; i++) {
		uint64_t count = 0;

		if (first->from == low + i * BIN_SIZE) {
			count = OP_MIN(first->count, UINT16_MAX);
			first++->count -= count;
		}
		op_buffer_put_le(out, count, 2);
	}
}

/* gprof adds up records of the same range. A bin that overflows gets a range to itself. */
static void put_histograms(struct gmon *gmon, struct op_buffer *out)
{
	struct tally *first = gmon->bins.items, *end = first + gmon->bins.count;

	for (struct tally *last; first < end; first = last + 1) {
		for (last = first; last + 1 < end; last++)
			if (last->count > UINT16_MAX || last[1].count > UINT16_MAX ||
			    last[1].from - last->from > MAX_EMPTY_BINS * BIN_SIZE)
				break;
		do
			put_histogram(gmon, first, last, out);
		while (first->count);
	}
}

struct op_error *op_gmon_encode(const struct op_profile *profile, double threshold,
				const struct op_notifier *notifier, struct op_buffer *out)
{
	static const char header[20] = "gmon\1";
	op_cleanup(gmon_free) struct gmon gmon = { .profile = profile };

	OP_TRY(choose_binary(&gmon));
	OP_TRY(collect_bins(&gmon, threshold, notifier));
	OP_TRY(collect_arcs(&gmon));
	settle(&gmon.bins);
	settle(&gmon.arcs);

	op_buffer_put(out, header, sizeof(header));
	put_histograms(&gmon, out);
	op_vec_each(arc, &gmon.arcs) {
		op_buffer_put_le(out, TAG_ARC, 1);
		op_buffer_put_le(out, arc->from, gmon.address_size);
		op_buffer_put_le(out, arc->to, gmon.address_size);
		op_buffer_put_le(out, arc->count, 4);
	}
	return op_buffer_check(out);
}
