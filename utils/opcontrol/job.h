// SPDX-License-Identifier: GPL-3.0-or-later
/* One run of opcontrol, as its helper's parts share it. */
#pragma once

#include "libop/cli/cli.h"
#include "libop/settings/options.h"

enum op_action {
	OP_ACTION_SETUP, /* settings alone */
	OP_ACTION_INIT,
	OP_ACTION_START_DAEMON,
	OP_ACTION_START,
	OP_ACTION_DUMP,
	OP_ACTION_STOP,
	OP_ACTION_SHUTDOWN,
	OP_ACTION_SAVE,
	OP_ACTION_RESET,
	OP_ACTION_DEINIT,
	OP_ACTION_STATUS,
	OP_ACTION_CHECK,
	OP_NR_ACTIONS
};

struct op_job {
	struct op_cli cli;
	enum op_action action;
	const char *save_name;
	const char *daemon; /* oprofiled's path */
	op_setting_changes changes;
	bool setup, verbose;

	struct op_settings stored;   /* daemonrc: where a daemon that we started earlier lives */
	struct op_settings settings; /* the newest stored ones, with the command line's on top */
	bool has_daemon;	     /* in the stored session directory */
	bool failed;		     /* and the message is out already */
};

static inline bool op_job_starts(const struct op_job *job)
{
	return job->action == OP_ACTION_START || job->action == OP_ACTION_START_DAEMON;
}

/* Whether the command line gives @option. */
bool op_job_gives(const struct op_job *job, const char *option);

/* Runs oprofiled with @flag, if any, and the command line's settings. Its failure sets @failed. */
op_must_check struct op_error *op_job_run_daemon(struct op_job *job, const char *flag);

/* Refuses settings that cannot work, as far as that shows without starting a daemon. */
op_must_check struct op_error *op_job_validate(const struct op_job *job);
/* Stores those of the command line's settings that last. Needs daemonrc's lock. */
op_must_check struct op_error *op_job_store(struct op_job *job);

op_must_check struct op_error *op_job_execute(struct op_job *job);
