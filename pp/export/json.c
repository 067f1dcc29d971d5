// SPDX-License-Identifier: GPL-3.0-or-later
/* The JSON document that doc/exports.md describes. The HTML page is drawn from it too. */
#include <inttypes.h>

#include "libop/store/tally.h"
#include "libutil/clock.h"
#include "pp/export/export.h"
#include "pp/export/json_text.h"
#include "pp/export/lines.h"
#include "pp/export/walk.h"
#include "pp/profile/looks.h"
#include "pp/profile/unsampled.h"

/* Changes only when a member goes or changes its meaning. */
#define FORMAT_VERSION 1
#define MAX_INTERVALS 1000

struct document {
	const struct op_profile *profile;
	const struct op_slice *slice;
	struct op_walked_events events;
	struct op_buffer *out;
	struct op_buffer word;

	struct op_lines samples;    /* sums: count and weight */
	OP_VEC(uint32_t) functions; /* those on a stack, as the document numbers them */
	uint32_t *number_of;	    /* by function: one more than its number, or 0 */
};

static void document_free(struct document *doc)
{
	op_buffer_free(&doc->word);
	op_lines_free(&doc->samples);
	op_vec_free(&doc->functions);
	free(doc->number_of);
}

/* Begins the next object of an array, on a line of its own. */
static void open_row(struct op_buffer *out)
{
	op_json_open(out, NULL, "\n{");
}

static void put_word(struct document *doc, const char *key)
{
	op_json_string(doc->out, key, op_buffer_text(&doc->word));
	op_buffer_resize(&doc->word, 0);
}

static void put_text_if_any(struct op_buffer *out, const char *key, const char *text)
{
	if (text && *text)
		op_json_string(out, key, text);
}

static void put_id_if_any(struct op_buffer *out, const char *key, uint32_t id)
{
	if (id != OP_NONE)
		op_json_number(out, key, id);
}

static void put_flag_if_set(struct op_buffer *out, const char *key, bool set)
{
	if (set)
		op_json_bool(out, key, true);
}

static struct op_error *put_events(struct document *doc)
{
	static const char *const units[] = {
		[OP_UNIT_EVENTS] = "events",
		[OP_UNIT_CYCLES] = "cycles",
		[OP_UNIT_NANOSECONDS] = "nanoseconds",
	};
	static const char *const measures[] = {
		[OP_MEASURE_CPU_TIME] = "cpu-time",
		[OP_MEASURE_WAITING_TIME] = "waiting-time",
		[OP_MEASURE_OCCURRENCES] = "occurrences",
	};

	for (unsigned column = 0; column < doc->events.count; column++) {
		const struct op_event *event = &doc->slice->events.items[doc->events.event[column]];

		open_row(doc->out);
		op_put_event_title(&doc->word, doc->slice, &doc->events, column);
		put_word(doc, "name");
		op_json_string(doc->out, "description", event->description);
		op_json_string(doc->out, "unit", units[event->unit]);
		op_json_number(doc->out, "period", event->count);
		op_json_number(doc->out, "mask", event->mask);
		op_json_bool(doc->out, "kernel", event->kernel);
		op_json_bool(doc->out, "user", event->user);
		op_json_string(doc->out, "measure", measures[event->measure]);
		op_buffer_puts(doc->out, "}");
	}
	return NULL;
}

static struct op_error *put_domains(struct document *doc)
{
	static const char *const types[] = {
		[OP_DOMAIN_NATIVE] = "native",
		[OP_DOMAIN_PV] = "pv",
		[OP_DOMAIN_PVH] = "pvh",
		[OP_DOMAIN_HVM] = "hvm",
	};

	op_vec_each(domain, &doc->slice->domains) {
		open_row(doc->out);
		op_json_number(doc->out, "id", domain->id);
		op_put_domain_title(&doc->word, doc->slice, domain - doc->slice->domains.items);
		put_word(doc, "name");
		for (size_t i = 0; i < sizeof(domain->uuid); i++)
			op_buffer_printf(&doc->word, "%s%02x",
					 i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
					 domain->uuid[i]);
		put_word(doc, "uuid");
		op_json_string(doc->out, "type", types[domain->type]);
		op_json_bool(doc->out, "local", domain->local);
		op_json_number(doc->out, "vcpus", domain->vcpus);
		op_json_number(doc->out, "cpu_ns", domain->cpu_ns);
		op_json_number(doc->out, "paused_ns", domain->paused_ns);
		if (domain->looks.count && op_domain_looks(domain))
			op_json_number(doc->out, "looks", op_domain_looks(domain));
		if (domain->kernel_cpu_ns)
			op_json_number(doc->out, "kernel_cpu_ns", domain->kernel_cpu_ns);
		op_buffer_puts(doc->out, "}");
	}
	return NULL;
}

static void put_tally(struct document *doc, size_t domain, enum op_source_kind source)
{
	const struct op_tally *tally = &doc->slice->domains.items[domain].tally[source];
	struct op_buffer *out = doc->out;

	for (enum op_outcome outcome = 0; outcome < OP_NR_OUTCOMES; outcome++) {
		const struct op_term term = op_slice_outcome_term(doc->slice, outcome);

		if (!tally->of[outcome])
			continue;
		open_row(out);
		op_json_number(out, "domain", domain);
		op_json_string(out, "source", op_slice_source_term(doc->slice, source).name);
		op_json_string(out, "outcome", op_outcome_class_name(term.class_id));
		if (outcome != OP_TAKEN && outcome != OP_STORED)
			op_json_string(out, "reason", term.name);
		op_json_number(out, "count", tally->of[outcome]);
		op_json_string(out, "text", term.text);
		put_text_if_any(out, "advice", term.advice);
		op_buffer_puts(out, "}");
	}
}

static struct op_error *put_accounting(struct document *doc)
{
	for (size_t i = 0; i < doc->slice->domains.count; i++)
		for (enum op_source_kind source = 0; source < OP_NR_SOURCES; source++)
			put_tally(doc, i, source);
	return NULL;
}

static struct op_error *put_notes(struct document *doc)
{
	static const char *const kinds[] = {
		[OP_NOTE_BLIND_SPOT] = "blind-spot",
		[OP_NOTE_WARNING] = "warning",
		[OP_NOTE_GAP] = "gap",
		[OP_NOTE_APPORTIONED] = "apportioned",
	};

	op_vec_each(note, &doc->slice->notes) {
		open_row(doc->out);
		op_json_string(doc->out, "kind", kinds[note->kind]);
		op_json_string(doc->out, "text", note->text);
		if (note->kind == OP_NOTE_GAP || note->kind == OP_NOTE_APPORTIONED)
			op_json_number(doc->out, "duration_ns", note->amount);
		op_buffer_puts(doc->out, "}");
	}
	return NULL;
}

static struct op_error *put_images(struct document *doc)
{
	for (size_t i = 0; i < doc->slice->images.count; i++) {
		const struct op_image *image = &doc->slice->images.items[i];
		const struct op_image_origin *origin = &doc->profile->names->origins[i];
		enum op_mode mode = op_image_mode(image);

		open_row(doc->out);
		op_json_string(doc->out, "name", doc->profile->labels[i].own.brief);
		op_json_string(doc->out, "path", doc->profile->labels[i].own.full);
		if (op_image_is_inside_guest(doc->slice, image))
			op_json_number(doc->out, "guest", image->domain);
		put_text_if_any(doc->out, "mode",
				mode == OP_MODE_UNKNOWN ? NULL : op_mode_word(mode));
		put_text_if_any(doc->out, "build_id",
				op_build_id_text(&image->identity.build_id).hex);
		put_text_if_any(doc->out, "unnamed_cause", origin->cause);
		put_text_if_any(doc->out, "unnamed_remedy", origin->remedy);
		put_text_if_any(doc->out, "unknown_kind", image->unknown_kind);
		op_buffer_puts(doc->out, "}");
	}
	return NULL;
}

static struct op_error *put_functions(struct document *doc)
{
	op_vec_each(id, &doc->functions) {
		const struct op_function *function = &doc->profile->names->functions.items[*id];

		open_row(doc->out);
		op_json_string(doc->out, "name", function->name);
		op_json_number(doc->out, "image", function->image);
		if (function->name && !function->inlined) {
			/* A kernel's address does not fit the numbers of most readers. */
			op_buffer_printf(&doc->word, "0x%" PRIx64, function->address);
			put_word(doc, "address");
		}
		put_flag_if_set(doc->out, "inlined", function->inlined);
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
		put_text_if_any(row, op_key_word(op_first_key(rest)),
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
	put_text_if_any(row, "cgroup", op_slice_text(doc->slice, key->cgroup));
	put_id_if_any(row, "serves", key->serves);
	put_id_if_any(row, "tgid", key->tgid);
	put_id_if_any(row, "tid", key->tid);
	put_id_if_any(row, "cpu", key->cpu);
	put_flag_if_set(row, "truncated", key->flags & OP_SAMPLE_TRUNCATED);
	put_flag_if_set(row, "estimated", key->flags & OP_SAMPLE_ESTIMATED);
	put_flag_if_set(row, "function_measured", key->flags & OP_SAMPLE_TRUE_FRAME);
	put_flag_if_set(row, "unsampled", op_sample_is_unsampled(doc->slice, trace->sample));
	put_flag_if_set(row, "untimed",
			!trace->sample->weight &&
				doc->slice->events.items[key->event].unit == OP_UNIT_NANOSECONDS);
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
		open_row(doc->out);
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
		open_row(doc->out);
		op_buffer_puts(doc->out, row->text);
		op_json_number(doc->out, "count", row->sums[0]);
		op_buffer_puts(doc->out, "}");
	}
	return NULL;
}

static void put_setup(struct op_buffer *out, const struct op_slice *slice)
{
	op_json_string(out, "host", slice->setup.host);
	op_json_string(out, "kernel", slice->setup.kernel_release);
	op_json_string(out, "cpu", slice->setup.cpu_name);
	op_json_number(out, "start_ms", slice->start_ns / OP_NS_PER_MS);
	op_json_number(out, "end_ms", slice->end_ns / OP_NS_PER_MS);
	op_json_number(out, "sampled_ns", slice->sampled_ns);
	put_text_if_any(out, "architecture", slice->setup.architecture);
}

static struct op_error *put_profile(struct op_buffer *out, const char *key,
				    const struct op_profile *profile)
{
	static const struct {
		const char *key;
		struct op_error *(*put)(struct document *doc);
	} arrays[] = {
		{ "events", put_events },	  { "domains", put_domains },
		{ "accounting", put_accounting }, { "notes", put_notes },
		{ "images", put_images },	  { "functions", put_functions },
		{ "samples", put_samples },	  { "timeline", put_timeline },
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
	put_setup(out, doc.slice);
	for (size_t i = 0; i < OP_ARRAY_SIZE(arrays); i++) {
		op_buffer_puts(out, ",\n");
		op_json_open(out, arrays[i].key, "[");
		OP_TRY(arrays[i].put(&doc));
		op_buffer_puts(out, "]");
	}
	op_buffer_puts(out, "}");
	return op_buffer_check(&doc.word);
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
