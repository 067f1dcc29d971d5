// SPDX-License-Identifier: GPL-3.0-or-later
#include "utils/ophelp/listing.h"

#include <inttypes.h>

#include "libop/events/encode.h"
#include "libop/events/pmu.h"
#include "libop/events/portable.h"
#include "libop/events/probe.h"
#include "libutil/file.h"

#define LINE_WIDTH 99
#define TAB_WIDTH 8

struct entry {
	struct op_event event; /* with its default mask */
	uint32_t counters;     /* a bit for each; none if they are not known */
	bool all_counters;
	const struct op_unit_mask *masks;
	size_t nr_masks;
};

struct listing {
	FILE *out;
	const struct op_cpu_type *type;
	struct op_pmu pmu;
	bool xml;
};

/* Continues a line that is @column wide, and breaks it between words. */
static void put_wrapped(FILE *out, size_t column, const char *indent, const char *text)
{
	struct op_span rest = op_span_of(text), word;

	for (const char *gap = ""; op_next_word(&rest, &word); gap = " ") {
		if (gap[0] && column + 1 + word.size > LINE_WIDTH) {
			fprintf(out, "\n\t%s", indent);
			column = TAB_WIDTH + strlen(indent);
			gap = "";
		}
		column += fprintf(out, "%s%.*s", gap, OP_SPAN_ARGS(word));
	}
	fputc('\n', out);
}

static void put_text(FILE *out, const struct entry *entry)
{
	const struct op_event *event = &entry->event;
	const char *gap = "";
	char text[1024];

	fprintf(out, "%s: (counter: %s", event->name,
		entry->all_counters ? "all"
		: entry->counters   ? ""
				    : "unknown");
	for (unsigned counter = 0; !entry->all_counters && counter < 32; counter++) {
		if (entry->counters >> counter & 1) {
			fprintf(out, "%s%u", gap, counter);
			gap = ", ";
		}
	}
	fputs(")\n\t", out);
	snprintf(text, sizeof(text), "%s (min count: %" PRIu64 ")", event->description,
		 op_event_minimum(event->name));
	put_wrapped(out, TAB_WIDTH, "", text);
	if (entry->nr_masks)
		fprintf(out, "\tUnit masks (default 0x%" PRIx64 ")\n\t----------\n", event->mask);
	for (size_t i = 0; i < entry->nr_masks; i++) {
		const struct op_unit_mask *mask = &entry->masks[i];
		int used = fprintf(out, "\t0x%02" PRIx64 ": (name=%s) ", mask->value, mask->name);

		put_wrapped(out, TAB_WIDTH + used - 1, "      ", mask->description);
	}
}

static void put_attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=\"", name);
	for (const unsigned char *c = (const unsigned char *)value; *c; c++) {
		if (*c == '"')
			fputs("&quot;", out);
		else if (strchr("<>&", *c) || *c > '~')
			fprintf(out, "&#%u;", *c);
		else
			fputc(*c < ' ' && *c != '\n' ? ' ' : *c, out);
	}
	fputc('"', out);
}

static void put_xml(FILE *out, const struct entry *entry)
{
	const struct op_event *event = &entry->event;

	fputs("<event ", out);
	put_attribute(out, "event_name", event->name);
	put_attribute(out, "desc", event->description);
	fprintf(out, " counter_mask=\"%" PRIu32 "\" min_count=\"%" PRIu64 "\"%s>\n",
		entry->counters, op_event_minimum(event->name), entry->nr_masks ? "" : "/");
	if (!entry->nr_masks)
		return;
	fprintf(out, "<unit_masks  default=\"%" PRIu64 "\" category=\"bitmask\">\n", event->mask);
	for (size_t i = 0; i < entry->nr_masks; i++) {
		fputs("<unit_mask ", out);
		put_attribute(out, "name", entry->masks[i].name);
		fprintf(out, " mask=\"%" PRIu64 "\"", entry->masks[i].value);
		put_attribute(out, "desc", entry->masks[i].description);
		fputs("/>\n", out);
	}
	fputs("</unit_masks>\n</event>\n", out);
}

/* Some of libpfm4's masks also carry a threshold or a second register: show the mask field. */
static void narrow_masks(const struct op_pmu *pmu, struct op_pmu_event *native)
{
	struct op_pmu_encoding encoding;

	for (size_t i = 0; i < native->nr_masks && !pmu->pentium4; i++)
		if (native->masks[i].value > 0xff &&
		    !op_failed(op_pmu_encode(pmu, native, native->masks[i].name, true, true,
					     &encoding)))
			native->masks[i].value = encoding.mask;
}

/* Leaves out an event that this CPU cannot count. */
static void put_event(const struct listing *listing, const char *name)
{
	struct op_event_spec spec = { .kernel = true, .user = true };
	const struct op_cpu_type *type = listing->type;
	struct entry entry = { 0 };
	struct op_counter_code code;
	struct op_pmu_event native;

	snprintf(spec.name, sizeof(spec.name), "%s", name);
	if (op_failed(op_event_describe(&spec, type, NULL, &entry.event, &code)))
		return;

	uint32_t all = type ? (1U << type->nr_counters) - 1 : code.counters;
	bool software = op_event_spec_is_software(&spec);

	if (type && !software && op_portable_event_find(name) && !code.select)
		return;
	/* What no core counter takes is still there for perf, which finds its own. */
	entry.counters = software || (!code.counters && !code.is_unsure) ? all : code.counters;
	entry.all_counters = !type || entry.counters == all;
	if (op_pmu_find_event(&listing->pmu, name, &native)) {
		narrow_masks(&listing->pmu, &native);
		entry.masks = native.masks;
		entry.nr_masks = native.nr_masks;
	}
	(listing->xml ? put_xml : put_text)(listing->out, &entry);
}

/* Under Xen, xenoprof may have the counters that perf lacks. */
static bool lacks_counters(void)
{
	op_autobuffer struct op_buffer hypervisor = { 0 };
	op_autoerror struct op_error *err = op_perf_probe_counters();

	op_error_free(op_file_read(AT_FDCWD, "/sys/hypervisor/type", 64, &hypervisor));
	return err && !err->errnum && !op_span_is(op_buffer_span(&hypervisor), "xen\n");
}

const char *op_listing_title(const struct op_cpu_type *type, struct op_cpu *cpu)
{
	op_cpu_describe(cpu);
	return type ? type->title : cpu->name[0] ? cpu->name : "unknown";
}

static void put_header(const struct listing *listing, bool timer_only)
{
	const char *advice =
		timer_only ? "This machine has no hardware counters, so the timer stands in for "
			     "cycles.\n"
			     "ophelp --cpu-type=TYPE lists the events of another CPU.\n"
			   : "See the processor vendor's manuals for what each event counts.\n"
			     "A unit mask may be given by its name; see ophelp(1).\n";
	struct op_cpu cpu;
	char title[160];

	snprintf(title, sizeof(title), "oprofile: available events for CPU type \"%s\"\n\n",
		 op_listing_title(listing->type, &cpu));
	if (!listing->xml) {
		fprintf(listing->out, "%s%s\n", title, advice);
		return;
	}
	fputs("<help_events  schemaversion=\"2.0\">\n<header ", listing->out);
	put_attribute(listing->out, "title", title);
	put_attribute(listing->out, "doc", advice);
	fputs("/>\n", listing->out);
}

/* Those that only the smaller cores of a hybrid CPU have. */
static void put_events_of_other_cores(const struct listing *first)
{
	struct listing listing = { first->out, .xml = first->xml };
	struct op_pmu_event native, known;

	while (op_pmu_next_present(&listing.pmu))
		for (native.id = -1; !listing.pmu.architectural &&
				     listing.pmu.id != first->pmu.id &&
				     op_pmu_next_event(&listing.pmu, &native);)
			if (!op_portable_event_find(native.name) &&
			    !op_pmu_find_event(&first->pmu, native.name, &known))
				put_event(&listing, native.name);
}

void op_listing_write(FILE *out, const struct op_cpu_type *type, bool xml)
{
	struct listing listing = { out, type, { .first_event = -1 }, xml };
	bool timer_only = !type && lacks_counters();
	struct op_pmu_event native = { .id = -1 };

	if (!timer_only)
		op_pmu_find(type ? type->pmu : NULL, &listing.pmu);
	put_header(&listing, timer_only);
	for (size_t i = 0; op_portable_event_at(i); i++) {
		const struct op_portable_event *event = op_portable_event_at(i);

		if (!timer_only || event->meaning->perf_type == PERF_TYPE_SOFTWARE ||
		    event->meaning->unit == OP_UNIT_CYCLES)
			put_event(&listing, event->name);
	}
	while (op_pmu_next_event(&listing.pmu, &native))
		if (!op_portable_event_find(native.name))
			put_event(&listing, native.name);
	if (!type && !timer_only)
		put_events_of_other_cores(&listing);
	if (xml)
		fputs("</help_events>\n", out);
}
