// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/operf/options.h"

#include "daemon/pipeline/recorder.h"

#define DEFAULT_SESSION_DIR "oprofile_data"
#define HIGHEST_HZ 100000

enum {
	SYSTEM_WIDE = 1,
	PID,
	DURATION,
	EVENTS,
	FREQUENCY,
	WAIT,
	CALLGRAPH,
	PERFS_CALL_GRAPH,
	STACK_SIZE,
	MAX_SIZE,
	SEPARATE_THREAD,
	SEPARATE_CPU,
	APPEND,
	LAZY_CONVERSION,
	VERBOSE,
	SESSION_DIR,
	VMLINUX,
	NO_VMLINUX,
	UNWIND,
	SOURCE,
	CPU_BUFFER_SIZE,
	SESSION_GROUP,
	XEN,
	PASSIVE_DOMAINS,
	PASSIVE_IMAGES,
	GUEST_DETAIL,
	XEN_TRACE,
	ACTIVE_DOMAINS,
	UNSAFE_COUNTS,
};

#define FLAG(name, letter, val, help)                              \
	{                                                          \
		name, letter, POPT_ARG_NONE, NULL, val, help, NULL \
	}
#define VALUE(name, letter, val, what, help)                         \
	{                                                            \
		name, letter, POPT_ARG_STRING, NULL, val, help, what \
	}

static const struct poptOption rows[] = {
	FLAG("system-wide", 's', SYSTEM_WIDE,
	     "profile the whole machine, until COMMAND ends if there is one"),
	VALUE("pid", 'p', PID, "PID,...",
	      "profile running processes and their future children, until COMMAND ends if there is "
	      "one"),
	VALUE("duration", 0, DURATION, "TIME", "end after this long, such as 10s or 2m"),
	VALUE("events", 'e', EVENTS, "SPEC,...",
	      "what to count, as NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]]"),
	VALUE("freq", 'F', FREQUENCY, "HZ", "samples a second, for the events that have no COUNT"),
	FLAG("wait", 0, WAIT, "also record for how long threads are off the CPU, and where"),
	FLAG("callgraph", 'g', CALLGRAPH, "record call stacks"),
	VALUE("unwind", 0, UNWIND, "fp|dwarf",
	      "how to find callers; dwarf needs no frame pointers"),
	VALUE("stack-size", 0, STACK_SIZE, "SIZE",
	      "with dwarf, copy this much of each stack (16K)"),
	VALUE("call-graph", 0, PERFS_CALL_GRAPH, "fp|dwarf[,SIZE]",
	      "the three above, as perf writes them"),
	FLAG("separate-thread", 't', SEPARATE_THREAD, "keep processes and threads apart"),
	FLAG("separate-cpu", 'c', SEPARATE_CPU, "keep CPUs apart"),
	VALUE("session-dir", 'd', SESSION_DIR, "DIR",
	      "where profiles go (./" DEFAULT_SESSION_DIR ")"),
	VALUE("session-group", 0, SESSION_GROUP, "GROUP", "let this group read the profiles"),
	VALUE("max-size", 0, MAX_SIZE, "SIZE", "drop the profile's oldest data above SIZE"),
	FLAG("append", 'a', APPEND, "add to the current profile"),
	VALUE("vmlinux", 'k', VMLINUX, "FILE", "the kernel's image or symbols"),
	FLAG("no-vmlinux", 0, NO_VMLINUX, "leave the kernel's functions unnamed"),
	VALUE("source", 0, SOURCE, "NAME", "auto, perf, xenoprof or xen-timer"),
	VALUE("xen", 0, XEN, "FILE", "the hypervisor's symbols"),
	VALUE("passive-domains", 0, PASSIVE_DOMAINS, "DOMAIN,...",
	      "guests to profile from dom0: ids, names or all"),
	VALUE("passive-images", 0, PASSIVE_IMAGES, "[DOMAIN=]FILE,...",
	      "their kernels' images or symbols"),
	VALUE("guest-detail", 0, GUEST_DETAIL, "kernel|programs|stacks",
	      "what to see of them; stacks pauses them briefly"),
	{ "xen-trace", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, XEN_TRACE,
	  "also count their exits into Xen, and time their waits", "exits,waits" },
	VALUE("active-domains", 0, ACTIVE_DOMAINS, "DOMAIN,...",
	      "guests that keep their own samples"),
	VALUE("domains", 0, PASSIVE_DOMAINS, "DOMAIN,...", "the same as --passive-domains"),
	VALUE("domains-images", 0, PASSIVE_IMAGES, "FILE,...", "the same as --passive-images"),
	VALUE("domain-images", 0, PASSIVE_IMAGES, "FILE,...", "the same as --passive-images"),
	VALUE("active-domain", 0, ACTIVE_DOMAINS, "DOMAIN,...", "the same as --active-domains"),
	FLAG("unsafe-counts", 0, UNSAFE_COUNTS, "let xenoprof take counts below its safe minimum"),
	VALUE("cpu-buffer-size", 0, CPU_BUFFER_SIZE, "SAMPLES",
	      "how many samples each CPU can hold"),
	FLAG("lazy-conversion", 'l', LAZY_CONVERSION,
	     "accepted for old scripts; there is nothing to convert"),
	VALUE("verbose", 'V', VERBOSE, "LIST", "say more, and give the totals at the end"),
	POPT_TABLEEND,
};

/* An option that is not operf's own is a setting of the same name. */
static const char *setting_name(int val)
{
	const struct poptOption *row = rows;

	while (row->val != val)
		row++;
	return row->longName;
}

static bool has_pid(const struct operf_options *options, pid_t pid)
{
	op_vec_each(known, &options->pids)
		if (*known == pid)
			return true;
	return false;
}

/* pidof parts them by spaces, and pgrep by newlines. */
static struct op_error *take_pids(struct operf_options *options, const char *value)
{
	const char *const separators = ", \t\r\n";
	const char *at = value + strspn(value, separators);

	do {
		struct op_span word = { at, strcspn(at, separators) };
		uint64_t pid;

		if (!op_span_number(word, 10, &pid) || !pid || pid > INT32_MAX)
			return op_error_new(
				OP_ERR_USAGE,
				"\"%.*s\" is not a process id; give --pid numbers, as in 812,940",
				OP_SPAN_ARGS(word));
		if (!has_pid(options, (pid_t)pid))
			OP_TRY_ALLOC(op_vec_push(&options->pids, (pid_t)pid));
		at += word.size + strspn(at + word.size, separators);
	} while (*at);
	return NULL;
}

static struct op_error *take_duration(struct operf_options *options, const char *value)
{
	uint64_t ms = 0;

	if (op_failed(op_value_milliseconds(value, &ms)) || !ms)
		return op_error_new(OP_ERR_USAGE,
				    "--duration: \"%s\" is not a time, such as 10, 500ms or 2m",
				    value);
	options->duration_ns = ms * OP_NS_PER_MS;
	return NULL;
}

static struct op_error *take_frequency(struct op_settings *settings, const char *value)
{
	uint64_t hz;

	if (!op_span_number(op_span_trim(op_span_of(value)), 10, &hz) || !hz || hz > HIGHEST_HZ)
		return op_error_new(OP_ERR_USAGE, "--freq: \"%s\" is not a number from 1 to %d",
				    value, HIGHEST_HZ);
	settings->hz = hz;
	return NULL;
}

static struct op_error *take_perfs_call_graph(struct op_settings *settings, const char *value)
{
	const char *comma = strchrnul(value, ',');
	const char *unwinder = op_arena_strndup(&settings->arena, value, comma - value);

	OP_TRY_ALLOC(unwinder);
	settings->callgraph = OP_WHOLE_STACKS;
	OP_TRY(op_settings_set(settings, "unwind", unwinder));
	return *comma ? op_settings_set(settings, "stack-size", comma + 1) : NULL;
}

static struct op_error *take_option(void *arg, int val, const char *value)
{
	struct operf_options *options = arg;
	struct op_settings *settings = &options->settings;

	switch (val) {
	case PID:
		return take_pids(options, value);
	case DURATION:
		return take_duration(options, value);
	case FREQUENCY:
		return take_frequency(settings, value);
	case PERFS_CALL_GRAPH:
		return take_perfs_call_graph(settings, value);
	case EVENTS:
		OP_TRY_ALLOC(op_vec_push(&options->events, value));
		break;
	case SYSTEM_WIDE:
		options->system_wide = true;
		break;
	case CALLGRAPH:
		settings->callgraph = OP_WHOLE_STACKS;
		break;
	case SEPARATE_THREAD:
		settings->separate |= OP_SEPARATE_THREAD;
		break;
	case SEPARATE_CPU:
		settings->separate |= OP_SEPARATE_CPU;
		break;
	case APPEND:
		options->append = true;
		break;
	case VERBOSE:
		options->verbose = true;
		break;
	case LAZY_CONVERSION:
		break;
	default:
		return op_settings_set(settings, setting_name(val), value);
	}
	return NULL;
}

const struct op_command operf_command = {
	.name = "operf",
	.synopsis = "[OPTION...] [--system-wide | --pid PID,...] [COMMAND [ARG...]]",
	.options = rows,
	.stops_at_operand = true,
	.help_letter = 'h',
	.usage_letter = 'u',
	.take_option = take_option,
};

/* popt would take the word after a bare --xen-trace for its value, and that is often the command.
 */
static struct op_error *parse_words(struct op_cli *cli, int argc, char **argv,
				    struct operf_options *options)
{
	op_autofree char **words = calloc(argc + 1, sizeof(*words));

	OP_TRY_ALLOC(words);
	for (int i = 0; i < argc; i++)
		words[i] = strcmp(argv[i], "--xen-trace") ? argv[i] : "--xen-trace=exits,waits";
	OP_TRY(op_cli_parse(cli, argc, words, options));
	if (cli->nr_operands)
		options->command = (const char **)argv + argc - cli->nr_operands;
	return NULL;
}

/* Whether the list @events has one whose count follows from the rate. */
static bool depends_on_rate(const char *events)
{
	struct op_span rest = op_span_of(events), text;

	while (op_next_field(&rest, ',', &text)) {
		struct op_event_spec spec;

		if (!op_failed(op_event_spec_parse(text, true, &spec)) && !spec.count &&
		    (op_event_spec_is_timer(&spec) || !op_event_spec_is_software(&spec)))
			return true;
	}
	return false;
}

static struct op_error *settle_events(struct operf_options *options)
{
	struct op_settings *settings = &options->settings;
	bool ignores_rate = settings->hz && options->events.count;

	settings->hz = op_settings_rate(settings, options->system_wide);
	op_vec_each(list, &options->events) {
		OP_TRY(op_settings_set(settings, "event", *list));
		ignores_rate &= !depends_on_rate(*list);
	}
	if (ignores_rate)
		return op_error_new(OP_ERR_USAGE,
				    "--freq sets the rate of time and hardware events that have no "
				    "count, and there is none; leave it out, and write NAME:COUNT");
	return NULL;
}

static struct op_error *settle_stacks(struct op_settings *settings)
{
	if (settings->stack_size && settings->unwind == OP_UNWIND_FP)
		return op_error_new(OP_ERR_USAGE,
				    "--unwind=fp copies no stack; leave out its size");
	if (settings->stack_size)
		settings->unwind = OP_UNWIND_DWARF;
	return NULL;
}

struct op_error *operf_parse(struct op_cli *cli, int argc, char **argv, struct operf_options *ret)
{
	*ret = (struct operf_options){ 0 };
	op_settings_init(&ret->settings);
	ret->settings.separate = OP_SEPARATE_LIB | OP_SEPARATE_KERNEL;
	/* The user ends this recording, and expects all of it. */
	ret->settings.max_size = 0;
	ret->settings.keep_detail = true;
	OP_TRY(op_settings_set(&ret->settings, "session-dir", DEFAULT_SESSION_DIR));
	OP_TRY(parse_words(cli, argc, argv, ret));
	if (cli->answered)
		return NULL;
	cli->verbose = ret->verbose;

	if (ret->pids.count && ret->system_wide)
		return op_error_new(OP_ERR_USAGE,
				    "--pid does not go with --system-wide; choose one");
	if (!ret->pids.count && !ret->system_wide && !ret->command)
		return op_error_new(OP_ERR_USAGE,
				    "nothing to profile; give a command, --pid or --system-wide");
	ret->settings.keeping = ret->system_wide ? OP_KEEP_RECENT_BUILDS : OP_KEEP_BUILDS;
	OP_TRY(settle_stacks(&ret->settings));
	OP_TRY(settle_events(ret));
	return op_settings_check(&ret->settings);
}

void operf_options_free(struct operf_options *options)
{
	op_settings_free(&options->settings);
	op_vec_free(&options->pids);
	op_vec_free(&options->events);
}
