// SPDX-License-Identifier: GPL-3.0-or-later
/* opcontrol-helper: does what the opcontrol script has sorted out. It speaks as opcontrol. */
#include "libop/settings/value.h"
#include "libutil/suggest.h"
#include "utils/opcontrol/job.h"

/* An action's val is its enum op_action. */
enum {
	SETUP = OP_NR_ACTIONS,
	LIST_EVENTS,
	VERBOSE,
	DAEMON,
	UNKNOWN
};

#define FLAG(name, letter, val, help)                              \
	{                                                          \
		name, letter, POPT_ARG_NONE, NULL, val, help, NULL \
	}
#define FROM_SCRIPT(name, val)                                                            \
	{                                                                                 \
		name, 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, NULL, val, NULL, NULL \
	}

static const struct poptOption options[] = {
	FLAG("start", 's', OP_ACTION_START, "start sampling, and the daemon if need be"),
	FLAG("start-daemon", 0, OP_ACTION_START_DAEMON, "start the daemon, paused"),
	FLAG("dump", 'd', OP_ACTION_DUMP, "put all samples so far on disk"),
	FLAG("stop", 't', OP_ACTION_STOP, "dump, and pause"),
	FLAG("shutdown", 'h', OP_ACTION_SHUTDOWN, "dump, and end the daemon"),
	{ "save", 0, POPT_ARG_STRING, NULL, OP_ACTION_SAVE,
	  "keep the current profile as NAME, and begin a new one", "NAME" },
	FLAG("reset", 0, OP_ACTION_RESET, "delete the current profile"),
	FLAG("status", 0, OP_ACTION_STATUS, "show the daemon's state, the settings and the losses"),
	FLAG("check", 0, OP_ACTION_CHECK, "show what this machine can do; change nothing"),
	FLAG("list-events", 'l', LIST_EVENTS, "list the events, as ophelp does"),
	FLAG("setup", 0, SETUP, "store the settings on this line"),
	FLAG("init", 0, OP_ACTION_INIT, "for old scripts: there is no driver to load"),
	FLAG("deinit", 0, OP_ACTION_DEINIT, "for old scripts: the same as --shutdown"),
	{ "verbose", 'V', POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, VERBOSE,
	  "with a start: have the daemon log details", "LIST" },
	FROM_SCRIPT("daemon", DAEMON),
	FROM_SCRIPT("unknown", UNKNOWN),
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)op_setting_options, 0,
	  "Settings, which are stored; the value \"none\" clears one:", NULL },
	POPT_TABLEEND
};

static void offer_options(struct op_suggestion *suggestion, const struct poptOption *row)
{
	for (; row->longName; row++)
		if (row->descrip)
			op_suggestion_offer(suggestion, row->longName);
}

static void refuse_option(struct op_job *job, const char *word)
{
	struct op_suggestion suggestion = { .typed = word + strspn(word, "-") };

	offer_options(&suggestion, options);
	offer_options(&suggestion, op_setting_options);
	op_suggestion_offer(&suggestion, "help");
	op_suggestion_offer(&suggestion, "version");
	op_notify(&job->cli.notifier, OP_NOTICE, "Unknown option \"%s\". See opcontrol --help",
		  word);
	if (suggestion.best)
		op_notify(&job->cli.notifier, OP_NOTICE, "Did you mean --%s?", suggestion.best);
	job->failed = true;
}

/* OProfile's topics are accepted, and any of them turns all details on. */
static struct op_error *check_topics(struct op_job *job, const char *list)
{
	static const char *const topics[] = { "all",	"sfile", "arcs", "samples",
					      "module", "misc",	 "ext",	 NULL };
	op_autovec op_words words = { 0 };
	unsigned position;

	OP_TRY(op_value_list(&job->settings.arena, list, &words));
	op_vec_each(word, &words)
		OP_TRY(op_value_choice(*word, topics, &position));
	return NULL;
}

static struct op_error *take_option(void *arg, int val, const char *value)
{
	struct op_job *job = arg;

	if (val >= OP_FIRST_SETTING_OPTION)
		return op_setting_changes_add(&job->changes, val, value);
	if (val < OP_NR_ACTIONS && job->action != OP_ACTION_STATUS)
		job->action = val;
	if (val == OP_ACTION_SAVE)
		job->save_name = value;
	if (val == DAEMON)
		job->daemon = value;
	if (val == UNKNOWN)
		refuse_option(job, value);
	job->setup |= val == SETUP;
	job->verbose |= val == VERBOSE;

	struct op_error *err = val == VERBOSE && value ? check_topics(job, value) : NULL;

	return err ? op_error_wrap(err, "--verbose") : NULL;
}

static const struct op_command command = {
	.name = "opcontrol",
	.synopsis = "[SETTING...] [ACTION]",
	.options = options,
	.take_option = take_option,
};

/* --status shows what is stored, not what else its line would change. */
static void keep_only_session_dir(op_setting_changes *changes)
{
	size_t kept = 0;

	op_vec_each(change, changes)
		if (!strcmp(change->option, "session-dir"))
			changes->items[kept++] = *change;
	changes->count = kept;
}

static struct op_error *execute(struct op_job *job, int argc, char **argv)
{
	OP_TRY(op_cli_parse(&job->cli, argc, argv, job));
	if (job->cli.answered || job->failed)
		return NULL;
	if (!job->daemon)
		return op_error_new(OP_ERR_USAGE, "this is a part of opcontrol; run that instead");
	if (job->action == OP_ACTION_STATUS)
		keep_only_session_dir(&job->changes);
	return op_job_execute(job);
}

int main(int argc, char **argv)
{
	struct op_job job = { .action = OP_ACTION_SETUP };

	argv[0] = (char *)command.name; /* for the usage line */
	op_cli_init(&job.cli, &command, stdout, stderr);
	op_settings_init(&job.stored);
	op_settings_init(&job.settings);

	int status = op_cli_finish(&job.cli, execute(&job, argc, argv));

	op_settings_free(&job.settings);
	op_settings_free(&job.stored);
	op_vec_free(&job.changes);
	return status ?: job.failed;
}
