// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/export/json_summary.h"

#include "libop/store/tally.h"
#include "libutil/clock.h"
#include "pp/export/json_text.h"
#include "pp/profile/looks.h"

struct summary {
	const struct op_slice *slice;
	const struct op_walked_events *events;
	struct op_buffer *out;
	struct op_buffer *word;
};

static void put_word(struct summary *doc, const char *key)
{
	op_json_string(doc->out, key, op_buffer_text(doc->word));
	op_buffer_resize(doc->word, 0);
}

static void put_events(struct summary *doc)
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

	for (unsigned column = 0; column < doc->events->count; column++) {
		const struct op_event *event =
			&doc->slice->events.items[doc->events->event[column]];

		op_json_open_row(doc->out);
		op_put_event_title(doc->word, doc->slice, doc->events, column);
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
}

static void put_domains(struct summary *doc)
{
	static const char *const types[] = {
		[OP_DOMAIN_NATIVE] = "native",
		[OP_DOMAIN_PV] = "pv",
		[OP_DOMAIN_PVH] = "pvh",
		[OP_DOMAIN_HVM] = "hvm",
	};

	op_vec_each(domain, &doc->slice->domains) {
		op_json_open_row(doc->out);
		op_json_number(doc->out, "id", domain->id);
		op_put_domain_title(doc->word, doc->slice, domain - doc->slice->domains.items);
		put_word(doc, "name");
		for (size_t i = 0; i < sizeof(domain->uuid); i++)
			op_buffer_printf(doc->word, "%s%02x",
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
}

static void put_tally(struct summary *doc, size_t domain, enum op_source_kind source)
{
	const struct op_tally *tally = &doc->slice->domains.items[domain].tally[source];
	struct op_buffer *out = doc->out;

	for (enum op_outcome outcome = 0; outcome < OP_NR_OUTCOMES; outcome++) {
		const struct op_term term = op_slice_outcome_term(doc->slice, outcome);

		if (!tally->of[outcome])
			continue;
		op_json_open_row(out);
		op_json_number(out, "domain", domain);
		op_json_string(out, "source", op_slice_source_term(doc->slice, source).name);
		op_json_string(out, "outcome", op_outcome_class_name(term.class_id));
		if (outcome != OP_TAKEN && outcome != OP_STORED)
			op_json_string(out, "reason", term.name);
		op_json_number(out, "count", tally->of[outcome]);
		op_json_string(out, "text", term.text);
		op_json_text_if_any(out, "advice", term.advice);
		op_buffer_puts(out, "}");
	}
}

static void put_accounting(struct summary *doc)
{
	for (size_t i = 0; i < doc->slice->domains.count; i++)
		for (enum op_source_kind source = 0; source < OP_NR_SOURCES; source++)
			put_tally(doc, i, source);
}

static void put_notes(struct summary *doc)
{
	static const char *const kinds[] = {
		[OP_NOTE_BLIND_SPOT] = "blind-spot",
		[OP_NOTE_WARNING] = "warning",
		[OP_NOTE_GAP] = "gap",
		[OP_NOTE_APPORTIONED] = "apportioned",
	};

	op_vec_each(note, &doc->slice->notes) {
		op_json_open_row(doc->out);
		op_json_string(doc->out, "kind", kinds[note->kind]);
		op_json_string(doc->out, "text", note->text);
		if (note->kind == OP_NOTE_GAP || note->kind == OP_NOTE_APPORTIONED)
			op_json_number(doc->out, "duration_ns", note->amount);
		op_buffer_puts(doc->out, "}");
	}
}

static void put_setup(struct op_buffer *out, const struct op_slice *slice)
{
	op_json_string(out, "host", slice->setup.host);
	op_json_string(out, "kernel", slice->setup.kernel_release);
	op_json_string(out, "cpu", slice->setup.cpu_name);
	op_json_number(out, "start_ms", slice->start_ns / OP_NS_PER_MS);
	op_json_number(out, "end_ms", slice->end_ns / OP_NS_PER_MS);
	op_json_number(out, "sampled_ns", slice->sampled_ns);
	op_json_text_if_any(out, "architecture", slice->setup.architecture);
}

struct op_error *op_json_put_summary(struct op_buffer *out, const struct op_slice *slice,
				     const struct op_walked_events *events)
{
	static const struct {
		const char *key;
		void (*put)(struct summary *doc);
	} arrays[] = {
		{ "events", put_events },
		{ "domains", put_domains },
		{ "accounting", put_accounting },
		{ "notes", put_notes },
	};
	op_autobuffer struct op_buffer word = { 0 };
	struct summary doc = { slice, events, out, &word };

	put_setup(out, slice);
	for (size_t i = 0; i < OP_ARRAY_SIZE(arrays); i++) {
		op_buffer_puts(out, ",\n");
		op_json_open(out, arrays[i].key, "[");
		arrays[i].put(&doc);
		op_buffer_puts(out, "]");
	}
	return op_buffer_check(&word);
}
