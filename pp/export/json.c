// SPDX-License-Identifier: GPL-3.0-or-later
/* The JSON document that doc/exports.md describes. */
#include <inttypes.h>

#include "libop/store/tally.h"
#include "libutil/clock.h"
#include "pp/export/export.h"
#include "pp/export/json_summary.h"
#include "pp/export/json_text.h"
#include "pp/export/lines.h"
#include "pp/export/walk.h"
#include "pp/profile/unsampled.h"

/* Changes only when a member goes or changes its meaning. */
#define FORMAT_VERSION 1
#define MAX_INTERVALS 1000

struct document {
	const struct op_profile *profile;
	const struct op_slice *slice;
	struct op_walked_events events;
	struct op_buffer *out;

	struct op_lines samples;    /* sums: count and weight */
	OP_VEC(uint32_t) functions; /* those on a stack, as the document numbers them */
	uint32_t *number_of;	    /* by function: one more than its number, or 0 */
};

static void document_free(struct document *doc)
{
	op_lines_free(&doc->samples);
	op_vec_free(&doc->functions);
	free(doc->number_of);
}

static void put_id_if_any(struct op_buffer *out, const char *key, uint32_t id)
{
	if (id != OP_NONE)
		op_json_number(out, key, id);
}

static struct op_error *put_images(struct document *doc)
{
	for (size_t i = 0; i < doc->slice->images.count; i++) {
		const struct op_image *image = &doc->slice->images.items[i];
		const struct op_image_origin *origin = &doc->profile->names->origins[i];
		enum op_mode mode = op_image_mode(image);

		op_json_open_row(doc->out);
		op_json_string(doc->out, "name", doc->profile->labels[i].own.brief);
		op_json_string(doc->out, "path", doc->profile->labels[i].own.full);
		if (op_image_is_inside_guest(doc->slice, image))
			op_json_number(doc->out, "guest", image->domain);
		op_json_text_if_any(doc->out, "mode",
				    mode == OP_MODE_UNKNOWN ? NULL : op_mode_word(mode));
		op_json_text_if_any(doc->out, "build_id",
				    op_build_id_text(&image->identity.build_id).hex);
		op_json_text_if_any(doc->out, "unnamed_cause", origin->cause);
		op_json_text_if_any(doc->out, "unnamed_remedy", origin->remedy);
		op_json_text_if_any(doc->out, "unknown_kind", image->unknown_kind);
		op_buffer_puts(doc->out, "}");
	}
	return NULL;
}

static struct op_error *put_functions(struct document *doc)
{
	op_vec_each(id, &doc->functions) {
		const struct op_function *function = &doc->profile->names->functions.items[*id];

		op_json_open_row(doc->out);
		op_json_string(doc->out, "name", function->name);
		op_json_number(doc->out, "image", function->image);
		if (function->name && !function->inlined) {
			char address[sizeof("0x") + 2 * sizeof(function->address)];

			/* A kernel's address does not fit the numbers of most readers. */
			snprintf(address, sizeof(address), "0x%" PRIx64, function->address);
			op_json_string(doc->out, "address", address);
		}
		op_json_flag_if_set(doc->out, "inlined", function->inlined);
		if (function->folded) {
			op_json_open(doc->out, "folded", "[");
			op_folded_each(folded, function)
				op_json_string(doc->out, NULL, folded->name);
			op_buffer_puts(doc->out, "]");
		}
		if (function->file) {
			op_json_string(doc->out, "file", function->file);
			op_json_number(doc->out, "line", function->line);
		}
		op_buffer_puts(doc->out, "}");
	}
	return NULL;
}

static void put_labels(struct op_buffer *row, const struct op_slice *slice,
		       const struct op_sample_key *key)
{
	for (uint32_t rest = key->labels == OP_NONE ? 0 : OP_BY_LABELS; rest; rest &= rest - 1)
		op_json_text_if_any(row, op_key_word(op_first_key(rest)),
				    op_key_text(slice, key, op_first_key(rest)));
}

static struct op_error *gather_sample(void *arg, const struct op_trace *trace)
{
	struct document *doc = arg;
	struct op_buffer *row = &doc->samples.draft;
	const struct op_sample_key *key = &trace->sample->key;

	op_json_number(row, "event", doc->events.column[key->event]);
	op_json_number(row, "domain", key->domain);
	op_json_string(row, "application",
		       op_profile_application(doc->profile, trace->sample).brief);
	op_json_string(row, "mode", op_mode_word(key->mode));
	op_json_string(row, "source", op_slice_source_term(doc->slice, key->source).name);
	op_json_text_if_any(row, "cgroup", op_slice_text(doc->slice, key->cgroup));
	put_id_if_any(row, "serves", key->serves);
	put_id_if_any(row, "tgid", key->tgid);
	put_id_if_any(row, "tid", key->tid);
	put_id_if_any(row, "cpu", key->cpu);
	op_json_flag_if_set(row, "truncated", key->flags & OP_SAMPLE_TRUNCATED);
	op_json_flag_if_set(row, "estimated", key->flags & OP_SAMPLE_ESTIMATED);
	op_json_flag_if_set(row, "function_measured", key->flags & OP_SAMPLE_TRUE_FRAME);
	op_json_flag_if_set(row, "unsampled", op_sample_is_unsampled(doc->slice, trace->sample));
	op_json_flag_if_set(row, "untimed", op_sample_is_untimed(doc->slice, trace->sample));
	put_labels(row, doc->slice, key);

	op_json_open(row, "stack", "[");
	for (size_t i = trace->steps.count; i--;) {
		uint32_t function = trace->steps.items[i].function;

		if (!doc->number_of[function]) {
			OP_TRY_ALLOC(op_vec_push(&doc->functions, function));
			doc->number_of[function] = doc->functions.count;
		}
		op_json_number(row, NULL, doc->number_of[function] - 1);
	}
	op_buffer_puts(row, "]");
	return op_lines_add(&doc->samples, trace->sample->count, trace->sample->weight);
}

static struct op_error *put_samples(struct document *doc)
{
	op_vec_each(line, &doc->samples.list) {
		op_json_open_row(doc->out);
		op_buffer_puts(doc->out, line->text);
		op_json_number(doc->out, "count", line->sums[0]);
		op_json_number(doc->out, "weight", line->sums[1]);
		op_buffer_puts(doc->out, "}");
	}
	return NULL;
}

/* The position just past the moments of the next @slices stored slices, from position @at. */
static size_t skip_slices(const struct op_profile *profile, size_t at, size_t slices)
{
	const struct op_moment *moments = profile->timeline.items;

	while (slices && at < profile->timeline.count) {
		at++;
		if (at < profile->timeline.count &&
		    moments[at].start_ns != moments[at - 1].start_ns)
			slices--;
	}
	return at;
}

static struct op_error *gather_interval(const struct document *doc, const struct op_moment *first,
					const struct op_moment *end, struct op_lines *rows)
{
	for (const struct op_moment *moment = first; moment < end; moment++) {
		unsigned column = doc->events.column[moment->event];

		if (column >= doc->events.count || doc->events.event[column] != moment->event)
			continue;
		op_json_number(&rows->draft, "start_ms", first->start_ns / OP_NS_PER_MS);
		op_json_number(&rows->draft, "end_ms", end[-1].end_ns / OP_NS_PER_MS);
		op_json_number(&rows->draft, "event", column);
		op_json_number(&rows->draft, "domain", moment->domain);
		OP_TRY(op_lines_add(rows, moment->count, 0));
	}
	return NULL;
}

/* Neighbouring slices are joined, so that weeks of recording give a file of the same size. */
static struct op_error *put_timeline(struct document *doc)
{
	const struct op_profile *profile = doc->profile;
	op_autolines struct op_lines rows = { 0 };
	size_t slices = 0;

	for (size_t at = 0; at < profile->timeline.count; at = skip_slices(profile, at, 1))
		slices++;
	for (size_t at = 0, end; at < profile->timeline.count; at = end) {
		end = skip_slices(profile, at, (slices + MAX_INTERVALS - 1) / MAX_INTERVALS);
		OP_TRY(gather_interval(doc, profile->timeline.items + at,
				       profile->timeline.items + end, &rows));
	}
	op_vec_each(row, &rows.list) {
		op_json_open_row(doc->out);
		op_buffer_puts(doc->out, row->text);
		op_json_number(doc->out, "count", row->sums[0]);
		op_buffer_puts(doc->out, "}");
	}
	return NULL;
}

static struct op_error *put_profile(struct op_buffer *out, const char *key,
				    const struct op_profile *profile)
{
	static const struct {
		const char *key;
		struct op_error *(*put)(struct document *doc);
	} arrays[] = {
		{ "images", put_images },
		{ "functions", put_functions },
		{ "samples", put_samples },
		{ "timeline", put_timeline },
	};
	op_cleanup(document_free) struct document doc = {
		.profile = profile,
		.slice = profile->data,
		.events = op_walk_events(profile),
		.out = out,
		.number_of = calloc(profile->names->functions.count + 1, sizeof(uint32_t)),
	};

	OP_TRY_ALLOC(doc.number_of);
	OP_TRY(op_walk(profile, gather_sample, &doc));
	op_json_open(out, key, "{");
	OP_TRY(op_json_put_summary(out, doc.slice, &doc.events));
	for (size_t i = 0; i < OP_ARRAY_SIZE(arrays); i++) {
		op_buffer_puts(out, ",\n");
		op_json_open(out, arrays[i].key, "[");
		OP_TRY(arrays[i].put(&doc));
		op_buffer_puts(out, "]");
	}
	op_buffer_puts(out, "}");
	return NULL;
}

struct op_error *op_export_json(const struct op_export *export, FILE *out)
{
	op_autobuffer struct op_buffer text = { 0 };

	op_json_open(&text, NULL, "{");
	op_json_string(&text, "format", "domprof");
	op_json_number(&text, "version", FORMAT_VERSION);
	op_json_string(&text, "command", export->title ? export->title : "");
	OP_TRY(put_profile(&text, "profile", export->profile));
	if (export->baseline)
		OP_TRY(put_profile(&text, "baseline", export->baseline));
	op_buffer_puts(&text, "}\n");
	OP_TRY(op_buffer_check(&text));
	fwrite(text.data, 1, text.size, out);
	return NULL;
}
