// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/report/explain.h"

#include <inttypes.h>

#include "libutil/escape.h"
#include "pp/profile/percent.h"

struct entry {
	const char *label;
	struct op_build_id_text build_id; /* of a guest's file, for whoever fetches it; else "" */
	const struct op_image_origin *origin;
	uint64_t unnamed, total;
};

static int compare_labels(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return strcmp(a->label, b->label)
		       ?: strcmp(a->origin->cause ?: "", b->origin->cause ?: "")
		       ?: strcmp(a->build_id.hex, b->build_id.hex) ?: OP_COMPARE(a->origin, b->origin);
}

static int compare_sizes(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return OP_COMPARE(b->unnamed, a->unnamed) ?: compare_labels(a, b);
}

/* One file may be several images. Those with the same trouble are told of once. */
static size_t merge_entries(struct entry *entries, size_t count)
{
	size_t kept = 0;

	qsort(entries, count, sizeof(*entries), compare_labels);
	for (const struct entry *entry = entries; entry < entries + count; entry++) {
		struct entry *last = kept ? &entries[kept - 1] : NULL;

		if (last && last->label == entry->label &&
		    last->origin->cause == entry->origin->cause &&
		    !strcmp(last->build_id.hex, entry->build_id.hex)) {
			last->unnamed += entry->unnamed;
			last->total += entry->total;
		} else {
			entries[kept++] = *entry;
		}
	}
	qsort(entries, kept, sizeof(*entries), compare_sizes);
	return kept;
}

static void put_field(struct op_buffer *text, const char *title, const char *value)
{
	if (!value)
		return;
	op_buffer_printf(text, "  %-10s", title);
	op_escape(text, value);
	op_buffer_puts(text, "\n");
}

static void put_entry(struct op_buffer *text, const struct entry *entry, uint64_t total)
{
	const struct op_image_origin *origin = entry->origin;

	op_buffer_puts(text, "\n");
	op_escape(text, entry->label);
	op_buffer_printf(text,
			 "\n  unnamed:  %" PRIu64 " of its %" PRIu64 " samples, %.1f %% of all\n",
			 entry->unnamed, entry->total, op_share(entry->unnamed, total));
	put_field(text, "build-id:", *entry->build_id.hex ? entry->build_id.hex : NULL);
	put_field(text, "cause:", origin->cause);
	for (const char *const *path = origin->searched; path && *path; path++)
		put_field(text, path == origin->searched ? "searched:" : "", *path);
	put_field(text, "remedy:", origin->remedy);
}

struct op_error *op_report_explain(const struct op_profile *profile, FILE *out)
{
	const struct op_slice *data = profile->data;
	const struct op_names *names = profile->names;
	op_autofree struct entry *entries = calloc(data->images.count + 1, sizeof(*entries));
	op_autobuffer struct op_buffer text = { 0 };
	uint64_t unnamed = 0, total = 0;

	OP_TRY_ALLOC(entries);
	for (size_t i = 0; i < data->images.count; i++) {
		const struct op_image *image = &data->images.items[i];

		entries[i].label = profile->labels[i].own.full;
		entries[i].origin = &names->origins[i];
		if (op_image_is_inside_guest(data, image))
			entries[i].build_id = op_build_id_text(&image->identity.build_id);
	}
	op_vec_each(sample, &data->samples) {
		const struct op_place *place = &names->places.items[op_sample_frame(data, sample)];
		const struct op_function *function = &names->functions.items[place->function];
		uint64_t count = function->name ? 0 : sample->count;

		entries[function->image].total += sample->count;
		entries[function->image].unnamed += count;
		total += sample->count;
		unnamed += count;
	}

	size_t count = merge_entries(entries, data->images.count);

	op_buffer_printf(&text, "%" PRIu64 " of %" PRIu64 " samples (%.1f %%) have no symbol.\n",
			 unnamed, total, op_share(unnamed, total));
	for (size_t i = 0; i < count && entries[i].unnamed; i++)
		put_entry(&text, &entries[i], total);
	OP_TRY(op_buffer_check(&text));
	fputs(text.data, out);
	return NULL;
}
