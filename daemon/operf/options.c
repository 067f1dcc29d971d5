// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/operf/options.h"

#include "daemon/pipeline/recorder.h"

#define DEFAULT_SESSION_DIR "oprofile_data"

enum {
	SYSTEM_WIDE = 1,
	PID,
	EVENTS,
	CALLGRAPH,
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
	VALUE("pid", 'p', PID, "PID", "profile a running process, with its future children"),
	VALUE("events", 'e', EVENTS, "SPEC,...",
	      "what to count, as NAME:COUNT[:UNITMASK[:KERNEL[:USER]]]"),
	FLAG("callgraph", 'g', CALLGRAPH, "record call stacks"),
	VALUE("unwind", 0, UNWIND, "fp|dwarf",
	      "how to find callers; dwarf needs no frame pointers"),
	FLAG("separate-thread", 't', SEPARATE_THREAD, "keep processes and threads apart"),
	FLAG("separate-cpu", 'c', SEPARATE_CPU, "keep CPUs apart"),
	VALUE("session-dir", 'd', SESSION_DIR, "DIR",
	      "where profiles go (./" DEFAULT_SESSION_DIR ")"),
	VALUE("session-group", 0, SESSION_GROUP, "GROUP", "let this group read the profiles"),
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

static struct op_error *take_pid(struct operf_options *options, const char *value)
{
	uint64_t pid;

	if (!op_span_number(op_span_trim(op_span_of(value)), 10, &pid) || !pid || pid > INT32_MAX)
		return op_error_new(OP_ERR_USAGE,
				    "\"%s\" is not a process id; give --pid one number", value);
	options->pid = (pid_t)pid;
	return NULL;
}

static struct op_error *take_option(void *arg, int val, const char *value)
{
	struct operf_options *options = arg;
	struct op_settings *settings = &options->settings;

	switch (val) {
	case PID:
		return take_pid(options, value);
	case EVENTS:
		return op_settings_set(settings, "event", value);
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
	.synopsis = "[OPTION...] [--system-wide | --pid PID] [COMMAND [ARG...]]",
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

struct op_error *operf_parse(struct op_cli *cli, int argc, char **argv, struct operf_options *ret)
{
	*ret = (struct operf_options){ 0 };
	op_settings_init(&ret->settings);
	ret->settings.separate = OP_SEPARATE_LIB | OP_SEPARATE_KERNEL;
	/* The user ends this recording, and expects all of it. */
	ret->settings.max_size = 0;
	OP_TRY(op_settings_set(&ret->settings, "session-dir", DEFAULT_SESSION_DIR));
	OP_TRY(parse_words(cli, argc, argv, ret));
	if (cli->answered)
		return NULL;
	cli->verbose = ret->verbose;

	if (ret->pid && (ret->system_wide || ret->command))
		return op_error_new(OP_ERR_USAGE, "--pid does not go with %s; choose one",
				    ret->system_wide ? "--system-wide" : "a command");
	if (!ret->pid && !ret->system_wide && !ret->command)
		return op_error_new(OP_ERR_USAGE,
				    "nothing to profile; give a command, --pid or --system-wide");
	return op_settings_check(&ret->settings);
}
