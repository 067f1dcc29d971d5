// SPDX-License-Identifier: GPL-3.0-or-later
/* oprofiled: the recording daemon. */
#include <sys/stat.h>

#include "daemon/pipeline/recorder.h"
#include "daemon/pipeline/xen.h"
#include "daemon/service/check.h"
#include "daemon/service/detach.h"
#include "daemon/service/service.h"
#include "libop/cli/cli.h"
#include "libop/settings/daemonrc.h"
#include "libop/settings/options.h"

enum {
	FOREGROUND = 1,
	START,
	VERBOSE,
	CHECK,
	RECOVER,
	NR_FLAGS
};

static const struct poptOption options[] = {
	{ "foreground", 0, POPT_ARG_NONE, NULL, FOREGROUND, "do not detach, and log to stderr too",
	  NULL },
	{ "start", 0, POPT_ARG_NONE, NULL, START, "begin sampling at once", NULL },
	{ "verbose", 'V', POPT_ARG_NONE, NULL, VERBOSE, "log details", NULL },
	{ "check", 0, POPT_ARG_NONE, NULL, CHECK, "only show what this machine can do", NULL },
	{ "recover", 0, POPT_ARG_NONE, NULL, RECOVER,
	  "only release what a killed daemon left in Xen", NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)op_setting_options, 0,
	  "Settings, which override the stored ones:", NULL },
	POPT_TABLEEND
};

struct invocation {
	bool flags[NR_FLAGS];
	op_setting_changes changes;
	struct op_settings settings;
	int status; /* of a daemon that failed to start, and has said why */
};

static struct op_error *take_option(void *arg, int val, const char *value)
{
	struct invocation *run = arg;

	if (val >= OP_FIRST_SETTING_OPTION)
		return op_setting_changes_add(&run->changes, val, value);
	run->flags[val] = true;
	return NULL;
}

static const struct op_command command = {
	.name = "oprofiled",
	.synopsis = "[OPTION...]",
	.options = options,
	.take_option = take_option,
};

static struct op_error *check(const struct op_cli *cli, const struct op_settings *settings)
{
	op_autobuffer struct op_buffer text = { 0 };

	op_check_machine(settings, &text);
	fputs(op_buffer_text(&text), cli->out);
	return op_buffer_check(&text);
}

static struct op_error *serve(const struct op_cli *cli, struct invocation *run)
{
	op_cleanup(op_service_closep) struct op_service *service = NULL;
	struct op_service_options how = { run->flags[START], run->flags[VERBOSE], &cli->notifier };
	struct op_detachment detachment = { 0 };

	if (!run->flags[FOREGROUND]) {
		OP_TRY(op_detach(&detachment));
		run->status = detachment.status;
		if (!detachment.is_daemon)
			return NULL;
	}
	/* The store sets its own permissions; --session-group must be able to reach them. */
	umask(022);
	OP_TRY(op_service_open(&run->settings, how, &service));
	if (detachment.is_daemon)
		OP_TRY(op_detach_complete(&detachment));
	return op_service_run(service);
}

static struct op_error *execute(struct op_cli *cli, int argc, char **argv, struct invocation *run)
{
	OP_TRY(op_cli_parse(cli, argc, argv, run));
	if (cli->answered)
		return NULL;
	if (cli->nr_operands)
		return op_error_new(OP_ERR_USAGE, "unexpected word \"%s\"; see oprofiled --help",
				    cli->operands[0]);
	cli->verbose = run->flags[VERBOSE];

	/* Otherwise opcontrol is the caller, and has given the file's warnings. */
	const struct op_notifier *notifier = run->flags[FOREGROUND] ? &cli->notifier : NULL;
	struct op_tolerance tolerance = { .changes = &run->changes,
					  .only_needs_session = run->flags[RECOVER] };

	OP_TRY(op_daemonrc_load(OP_RC_NEXT, &tolerance, notifier, &run->settings));
	OP_TRY(op_setting_changes_apply(&run->changes, OP_NEVER_KEPT, &run->settings));
	if (run->flags[CHECK])
		return check(cli, &run->settings);
	if (!run->flags[RECOVER])
		OP_TRY(op_settings_check(&run->settings));
	OP_TRY(op_xen_recover(&run->settings, &cli->notifier));
	return run->flags[RECOVER] ? NULL : serve(cli, run);
}

int main(int argc, char **argv)
{
	struct invocation run = { 0 };
	struct op_cli cli;

	op_recorder_tune_malloc();
	op_cli_init(&cli, &command, stdout, stderr);
	op_settings_init(&run.settings);

	int status = op_cli_finish(&cli, execute(&cli, argc, argv, &run));

	op_settings_free(&run.settings);
	op_vec_free(&run.changes);
	return status ?: run.status;
}
