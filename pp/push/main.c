// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/cli/cli.h"
#include "libutil/clock.h"
#include "pp/profile/spec.h"
#include "pp/push/push.h"

/* The build gives the path below its prefix. */
#ifndef OP_PUSH_SETTINGS
#define OP_PUSH_SETTINGS "/etc/default/domprof-push"
#endif

#define EXIT_GAVE_UP 2

enum option {
	SETTINGS = 1,
	FLUSH,
	SINCE,
	RANGE,
	VERBOSE
};

static const struct poptOption table[] = {
	{ "settings", 0, POPT_ARG_STRING, NULL, SETTINGS, "read FILE, not " OP_PUSH_SETTINGS,
	  "FILE" },
	{ "flush", 0, POPT_ARG_NONE, NULL, FLUSH, "send the unfinished minute too", NULL },
	{ "since", 0, POPT_ARG_STRING, NULL, SINCE, "go on from TIME, not from where it stopped",
	  "TIME" },
	{ "range", 0, POPT_ARG_STRING, NULL, RANGE, "send only this time, and keep the position",
	  "FROM..TO" },
	{ "verbose", 'V', POPT_ARG_NONE, NULL, VERBOSE, "say what is read and sent", NULL },
	POPT_TABLEEND,
};

struct options {
	struct op_cli cli;
	const char *settings, *since, *range;
	struct op_push push;
};

static struct op_error *take_option(void *arg, int val, const char *value)
{
	struct options *options = arg;

	if (val == SETTINGS)
		options->settings = value;
	else if (val == SINCE)
		options->since = value;
	else if (val == RANGE)
		options->range = value;
	options->push.flush |= val == FLUSH;
	options->cli.verbose |= val == VERBOSE;
	return NULL;
}

static const struct op_command command = {
	.name = "domprof-push",
	.synopsis = "[OPTION...]",
	.options = table,
	.take_option = take_option,
};

/* Reads @text and @ending as the tag time: does. */
static struct op_error *read_range(const char *option, const char *text, const char *ending,
				   struct op_time_range *ret)
{
	op_cleanup(op_specs_free) struct op_specs specs = { 0 };
	op_autobuffer struct op_buffer tag = { 0 };

	op_buffer_printf(&tag, "time:%s%s", text, ending);
	OP_TRY(op_buffer_check(&tag));

	const char *word = tag.data;
	struct op_error *err = op_specs_parse(&specs, &word, 1, op_clock_ns(CLOCK_REALTIME));

	if (err)
		return op_error_wrap(err, "%s", option);
	if (specs.current.times.count != 1 || !*text)
		return op_error_new(OP_ERR_USAGE, "%s takes one value; see domprof-push(1)",
				    option);
	*ret = specs.current.times.items[0];
	return NULL;
}

static struct op_error *run(struct options *options, struct op_push_settings *settings, int argc,
			    char **argv)
{
	struct op_time_range range = { 0 };

	OP_TRY(op_cli_parse(&options->cli, argc, argv, options));
	if (options->cli.answered)
		return NULL;
	if (options->cli.nr_operands)
		return op_error_new(OP_ERR_USAGE, "\"%s\" is not an option; see --help",
				    options->cli.operands[0]);
	if (options->range && (options->since || options->push.flush))
		return op_error_new(OP_ERR_USAGE, "--range does not go with --since or --flush; "
						  "leave one of them out");
	if (options->range)
		OP_TRY(read_range("--range", options->range, "", &range));
	if (options->since) {
		OP_TRY(read_range("--since", options->since, "..", &range));
		if (range.from_ns > op_clock_ns(CLOCK_REALTIME))
			return op_error_new(OP_ERR_USAGE,
					    "--since=%s has not come yet; give an earlier time",
					    options->since);
		options->push.since_ns = range.from_ns ?: 1;
	}
	OP_TRY(op_push_settings_load(options->settings, settings));
	return options->range ? op_push_range(&options->push, range) : op_push_new(&options->push);
}

int main(int argc, char **argv)
{
	op_cleanup(op_push_settings_free) struct op_push_settings settings = { 0 };
	struct op_progress progress;
	struct options options = { .settings = OP_PUSH_SETTINGS,
				   .push = { .settings = &settings, .progress = &progress } };

	op_cli_init(&options.cli, &command, stdout, stderr);
	op_progress_init(&progress, stderr, &options.cli.notifier);

	struct op_error *err = run(&options, &settings, argc, argv);

	op_progress_deinit(&progress);

	int status = op_cli_finish(&options.cli, err);

	return options.push.gave_up ? EXIT_GAVE_UP : status;
}
