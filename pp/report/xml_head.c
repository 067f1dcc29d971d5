// SPDX-License-Identifier: GPL-3.0-or-later
/* The start of the XML report: the machine, the options, the events and the classes. */
#include <inttypes.h>

#include "libop/legacy/cpu.h"
#include "libutil/escape.h"
#include "pp/report/xml.h"

void op_xml_attribute(struct op_xml *xml, const char *name, const char *value)
{
	/* XML has no way to write most control characters, so they are spelled out as in text. */
	op_buffer_resize(&xml->text, 0);
	op_escape(&xml->text, value);
	fprintf(xml->out, " %s=\"", name);
	for (const char *at = op_buffer_text(&xml->text); *at; at++) {
		if (*at == '&')
			fputs("&amp;", xml->out);
		else if (*at == '<')
			fputs("&lt;", xml->out);
		else if (*at == '>')
			fputs("&gt;", xml->out);
		else if (*at == '"')
			fputs("&quot;", xml->out);
		else
			putc(*at, xml->out);
	}
	putc('"', xml->out);
}

/* OProfile's CPU types read "ARCHITECTURE/PROCESSOR", or just "timer". */
static void write_processor(struct op_xml *xml, const char *cpu_name)
{
	const char *known = op_legacy_cpu_type(cpu_name), *type = known ? known : "x86-64/";
	const char *slash = strchrnul(type, '/');

	fprintf(xml->out, " cputype=\"%.*s\"", (int)(slash - type), type);
	if (*slash) {
		putc('\n', xml->out);
		op_xml_attribute(xml, "processor", known ? slash + 1 : cpu_name);
	}
}

static void write_profile(struct op_xml *xml, const struct op_setup *setup)
{
	uint64_t nr_cpus = 0;

	op_vec_each(column, &xml->table.ledger.columns.list)
		if (column->at[OP_AXIS_CPU] != OP_NONE)
			nr_cpus = OP_MAX(nr_cpus, (uint64_t)column->at[OP_AXIS_CPU] + 1);

	fputs("<?xml version=\"1.0\" ?>\n<profile  schemaversion=\"3.1\"", xml->out);
	write_processor(xml, setup->cpu_name);
	if (xml->table.ledger.columns.spans[OP_AXIS_CPU])
		fprintf(xml->out, "\n separatedcpus=\"%" PRIu64 "\"", nr_cpus);
	fprintf(xml->out, "\n mhz=\"%g\"\n", (double)setup->cpu_khz / 1000);
	op_xml_attribute(xml, "title", xml->report->request->command_line);
	fputs(">\n", xml->out);
}

static void write_list(struct op_xml *xml, const char *name, const struct op_words *words)
{
	op_autobuffer struct op_buffer list = { 0 };

	op_vec_each(word, words)
		op_buffer_printf(&list, "%s%s", list.size ? "," : "", *word);
	xml->text.failed |= list.failed;
	if (list.size)
		op_xml_attribute(xml, name, op_buffer_text(&list));
}

static void write_options(struct op_xml *xml)
{
	const struct op_request *request = xml->report->request;

	fputs("<options ", xml->out);
	write_list(xml, "session",
		   &(struct op_words){ request->cli.operands, request->cli.nr_operands, 0 });
	if (xml->report->debug_info)
		op_xml_attribute(xml, "debuginfo", "true");
	if (xml->report->details)
		op_xml_attribute(xml, "details", "true");
	write_list(xml, "imagepath", &request->image_path);
	if (request->loading.exclude_dependent)
		op_xml_attribute(xml, "excludedependent", "true");
	fputs("/>\n", xml->out);
}

static void write_setup(struct op_xml *xml, const struct op_profile *profile)
{
	bool timer = op_profile_is_timer_mode(profile);

	fputs("<setup>\n", xml->out);
	if (timer)
		fputs("<timersetup  rtcinterrupts=\"0\"/>\n", xml->out);
	for (size_t i = 0; !timer && i < profile->data->events.count; i++) {
		const struct op_event *event = &profile->data->events.items[i];

		fprintf(xml->out, "<eventsetup  id=\"%zu\"", i);
		op_xml_attribute(xml, "eventname", event->name);
		fprintf(xml->out, " unitmask=\"%" PRIu64 "\" setupcount=\"%" PRIu64 "\"/>\n",
			event->mask, event->count);
	}
	fputs("</setup>\n\n", xml->out);
}

static void write_classes(struct op_xml *xml, bool with_masks)
{
	const struct op_columns *columns = &xml->table.ledger.columns;

	fputs("<classes>\n", xml->out);
	for (size_t i = 0; i < columns->list.count; i++) {
		const uint32_t *at = columns->list.items[i].at;

		fprintf(xml->out, "<class  name=\"c%zu\"", i);
		if (columns->spans[OP_AXIS_CPU] && at[OP_AXIS_CPU] != OP_NONE)
			fprintf(xml->out, " cpu=\"%" PRIu32 "\"", at[OP_AXIS_CPU]);
		if (columns->spans[OP_AXIS_EVENT])
			fprintf(xml->out, " event=\"%" PRIu32 "\"", at[OP_AXIS_EVENT]);
		if (with_masks)
			fprintf(xml->out, " mask=\"%" PRIu64 "\"",
				columns->profile->data->events.items[at[OP_AXIS_EVENT]].mask);
		fputs("/>\n", xml->out);
	}
	fputs("</classes>\n", xml->out);
}

void op_xml_head(struct op_xml *xml)
{
	const struct op_columns *columns = &xml->table.ledger.columns;
	bool with_masks = false;

	op_vec_each(event, &columns->profile->data->events)
		with_masks |= event->mask != 0;
	xml->has_classes = columns->list.count > 1 || with_masks;

	write_profile(xml, &columns->profile->data->setup);
	write_options(xml);
	write_setup(xml, columns->profile);
	if (xml->has_classes)
		write_classes(xml, with_masks);
}
