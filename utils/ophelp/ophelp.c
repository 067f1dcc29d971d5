// SPDX-License-Identifier: GPL-3.0-or-later
/* ophelp: lists events, and answers questions about them. */
#include <inttypes.h>

#include "libop/cli/cli.h"
#include "libop/events/encode.h"
#include "libop/settings/settings.h"
#include "utils/ophelp/listing.h"

enum question {
	CODE,
	CPU_NAME,
	DEFAULT_EVENT,
	CHECK,
	UNIT_MASK,
	EXTRA_MASK
};
enum {
	CPU_TYPE = EXTRA_MASK + 1,
	CALLGRAPH,
	IGNORE_COUNT,
	XML
};

static const struct poptOption options[] = {
	{ "cpu-type", 'c', POPT_ARG_STRING, NULL, CPU_TYPE,
	  "answer for this CPU type instead of this machine", "TYPE" },
	{ "get-cpu-type", 'r', POPT_ARG_NONE, NULL, CPU_NAME, "show the CPU's name", NULL },
	{ "get-default-event", 'd', POPT_ARG_NONE, NULL, DEFAULT_EVENT, "show the default event",
	  NULL },
	{ "check-events", 'e', POPT_ARG_NONE, NULL, CHECK,
	  "check the events, and show a counter for each", NULL },
	{ "callgraph", 0, POPT_ARG_STRING, NULL, CALLGRAPH,
	  "check the counts for call graphs of this depth", "DEPTH" },
	{ "ignore-count", 'i', POPT_ARG_NONE, NULL, IGNORE_COUNT,
	  "the events have no COUNT field, as for ocount", NULL },
	{ "unit-mask", 'u', POPT_ARG_NONE, NULL, UNIT_MASK, "show the event's effective unit mask",
	  NULL },
	{ "extra-mask", 'E', POPT_ARG_NONE, NULL, EXTRA_MASK,
	  "show its edge, invert and threshold bits", NULL },
	{ "xml", 'X', POPT_ARG_NONE, NULL, XML, "list the events as XML", NULL },
	POPT_TABLEEND
};

struct query {
	struct op_cli cli;
	enum question question;
	const struct op_cpu_type *type;
	uint64_t callgraph;
	bool ignore_count, xml;
};

static struct op_error *take_option(void *arg, int val, const char *value)
{
	struct query *query = arg;
	struct op_error *err;

	switch (val) {
	case CPU_TYPE:
		return op_cpu_type_find(value, &query->type);
	case CALLGRAPH:
		err = op_value_number(value, UINT32_MAX, &query->callgraph);
		return err ? op_error_wrap(err, "--callgraph") : NULL;
	case IGNORE_COUNT:
		query->ignore_count = true;
		return NULL;
	case XML:
		query->xml = true;
		return NULL;
	default:
		if (query->question != CODE && (int)query->question != val)
			return op_error_new(OP_ERR_USAGE, "give only one of -r, -d, -e, -u and -E");
		query->question = val;
		return NULL;
	}
}

static const struct op_command command = {
	.name = "ophelp",
	.synopsis = "[OPTION...] [EVENT...]",
	.options = options,
	.take_option = take_option,
};

static struct op_error *look_up(const struct query *query, const char *text,
				struct op_event_spec *spec, struct op_event *event,
				struct op_counter_code *code)
{
	bool has_count = !query->ignore_count && (query->question == CHECK || strchr(text, ':'));

	OP_TRY(op_event_spec_parse(op_span_of(text), has_count, spec));
	OP_TRY(op_event_describe(spec, query->type, &query->cli.notifier, event, code));
	if (spec->count && query->question == CHECK)
		return op_event_spec_check_count(spec, query->callgraph);
	return NULL;
}

/* Software events need no counter, and are numbered after those that do. */
static struct op_error *check_events(const struct query *query)
{
	const struct op_cli *cli = &query->cli;
	unsigned nr_counters = query->type ? query->type->nr_counters : OP_MAX_EVENTS;
	struct op_counter_code codes[OP_MAX_EVENTS];
	unsigned counters[OP_MAX_EVENTS];

	if (!cli->nr_operands || cli->nr_operands > OP_MAX_EVENTS)
		return op_error_new(OP_ERR_USAGE, "give 1 to %d events to check", OP_MAX_EVENTS);
	for (size_t i = 0; i < cli->nr_operands; i++) {
		struct op_event_spec spec;
		struct op_event event;

		OP_TRY(look_up(query, cli->operands[i], &spec, &event, &codes[i]));
		if (query->type && codes[i].is_unsure)
			return op_error_new(OP_ERR_UNSUPPORTED,
					    "it is not known which counters of %s can count %s; "
					    "choose another event, or let perf place it",
					    query->type->title, event.name);
		if (!query->type)
			codes[i].counters = UINT32_MAX; /* perf shares the counters out in time */
		else if (op_event_spec_is_software(&spec))
			codes[i].counters = UINT32_MAX << nr_counters;
	}
	if (!op_counter_codes_assign(codes, cli->nr_operands, 32, counters))
		return op_error_new(
			OP_ERR_USAGE,
			"these events do not fit the CPU's %u counters together; leave one out",
			nr_counters);
	for (size_t i = 0; i < cli->nr_operands; i++)
		fprintf(cli->out, "%u ", counters[i]);
	fputc('\n', cli->out);
	return NULL;
}

static struct op_error *show_number(const struct query *query)
{
	struct op_counter_code code;
	struct op_event_spec spec;
	struct op_event event;

	if (query->cli.nr_operands != 1)
		return op_error_new(OP_ERR_USAGE, "give exactly one event, or use --check-events");
	OP_TRY(look_up(query, query->cli.operands[0], &spec, &event, &code));
	fprintf(query->cli.out, "%" PRIu32 "\n",
		query->question == UNIT_MASK	? code.mask
		: query->question == EXTRA_MASK ? code.extra
						: code.select);
	return NULL;
}

static struct op_error *show_default_event(const struct query *query)
{
	op_cleanup(op_settings_free) struct op_settings settings = { 0 };
	op_autobuffer struct op_buffer text = { 0 };

	OP_TRY(op_settings_set(&settings, "event", "default"));
	op_event_spec_format(&text, &settings.events[0]);
	fprintf(query->cli.out, "%s\n", op_buffer_text(&text));
	return op_buffer_check(&text);
}

static struct op_error *answer(struct query *query, int argc, char **argv)
{
	struct op_cli *cli = &query->cli;
	struct op_cpu cpu;

	OP_TRY(op_cli_parse(cli, argc, argv, query));
	if (cli->answered)
		return NULL;
	if (query->question == CHECK)
		return check_events(query);
	if (query->question == DEFAULT_EVENT)
		return show_default_event(query);
	if (query->question == CPU_NAME)
		fprintf(cli->out, "%s\n", op_listing_title(query->type, &cpu));
	else if (query->question == CODE && !cli->nr_operands)
		op_listing_write(cli->out, query->type, query->xml);
	else
		return show_number(query);
	return NULL;
}

int main(int argc, char **argv)
{
	struct query query = { 0 };

	op_cli_init(&query.cli, &command, stdout, stderr);
	return op_cli_finish(&query.cli, answer(&query, argc, argv));
}
