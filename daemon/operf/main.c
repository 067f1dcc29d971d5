// SPDX-License-Identifier: GPL-3.0-or-later
/* operf: the recording pipeline in the foreground. */
#include "daemon/operf/options.h"
#include "daemon/operf/watch.h"

/* As in OProfile. Any other failure is 1. */
enum {
	STATUS_RECORDING_FAILED = 2,
	STATUS_WRITING_FAILED = 4,
};

#define START_RETRY_MS 500

struct run {
	struct op_cli cli;
	struct operf_options options;
	struct operf_child child;
	pid_t command_pid; /* the child's, also once it has ended */
	struct operf_watch watch;
	struct op_session *session;
	struct op_recorder *recorder;
	int status; /* to exit with, unless it is 0 */
};

static struct op_target find_target(const struct run *run)
{
	const struct operf_options *options = &run->options;

	if (options->system_wide)
		return (struct op_target){ .kind = OP_TARGET_SYSTEM };
	if (options->pids.count)
		return (struct op_target){ OP_TARGET_PROCESS, options->pids.items,
					   options->pids.count };
	return (struct op_target){ OP_TARGET_COMMAND, &run->command_pid, 1 };
}

static struct op_error *prepare(struct run *run)
{
	const struct op_settings *settings = &run->options.settings;

	if (run->options.command)
		OP_TRY(operf_child_fork(run->options.command, &run->child));
	run->command_pid = run->child.pid;
	OP_TRY(operf_watch_open(&run->watch));
	OP_TRY(op_session_open(settings->session_dir, settings->session_group, &run->session));
	OP_TRY(op_session_lock(run->session, NULL));
	return op_recorder_open(settings, find_target(run), run->session, &run->cli.notifier,
				&run->recorder);
}

/* Active domains join between the open and the start, and here no second command marks that. */
static struct op_error *start(struct run *run)
{
	for (bool has_told = false;; has_told = true) {
		op_autoerror struct op_error *err = op_recorder_start(run->recorder);

		if (!err || err->code != OP_ERR_BUSY || !run->options.settings.active_domains.count)
			return op_steal(err);
		if (!has_told)
			fprintf(stderr, "operf: Waiting for the active domains to run `opcontrol "
					"--start`\n");
		if (operf_watch_pause(&run->watch, START_RETRY_MS))
			return op_steal(err);
	}
}

/* The old profile gives way last, so that a mistyped command leaves it as it was. */
static struct op_error *begin(struct run *run)
{
	const char **command = run->options.command;

	OP_TRY(start(run));
	fputs("operf: Profiler started\n", stderr);
	if (command) {
		struct op_error *err = operf_child_release(&run->child, command[0]);

		run->status = run->child.status;
		OP_TRY(err);
	} else if (!run->options.duration_ns) {
		printf("operf: Press Ctl-c or 'kill -SIGINT %d' to stop profiling\n", getpid());
		fflush(stdout);
	}
	return run->options.append ? NULL : op_recorder_rotate(run->recorder);
}

static struct op_error *conclude(struct run *run)
{
	op_autobuffer struct op_buffer totals = { 0 };

	if (run->options.verbose) {
		OP_TRY(op_recorder_status(run->recorder, &totals));
		fputs(op_buffer_text(&totals), stderr);
	}
	OP_TRY(op_recorder_warn_of_losses(run->recorder));
	fputs("\nProfiling done.\n", stderr);
	return NULL;
}

static struct op_error *record(struct run *run)
{
	op_autoerror struct op_error *broken =
		operf_watch_run(&run->watch, run->recorder, &run->child, &run->options);
	op_autoerror struct op_error *unwritten = op_recorder_finish(run->recorder);

	run->status =
		(broken ? STATUS_RECORDING_FAILED : 0) | (unwritten ? STATUS_WRITING_FAILED : 0);
	if (broken) {
		op_warn(&run->cli.notifier, op_steal(unwritten));
		return op_steal(broken);
	}
	if (unwritten)
		return op_steal(unwritten);
	if (run->watch.is_time_up)
		operf_child_end(&run->child);
	else
		run->status = run->child.pid ? 128 + run->watch.ending : run->child.status;
	return conclude(run);
}

static struct op_error *operf(struct run *run, int argc, char **argv)
{
	OP_TRY(operf_parse(&run->cli, argc, argv, &run->options));
	if (run->cli.answered)
		return NULL;
	OP_TRY(prepare(run));
	OP_TRY(begin(run));
	return record(run);
}

int main(int argc, char **argv)
{
	struct run run = { .child.channel = -1, .watch.signals = -1 };

	op_recorder_tune_malloc();
	op_cli_init(&run.cli, &operf_command, stdout, stderr);

	struct op_error *err = operf(&run, argc, argv);

	operf_child_dismiss(&run.child);
	op_recorder_close(run.recorder);
	op_session_closep(&run.session);
	op_closep(&run.watch.signals);
	operf_options_free(&run.options);

	int status = op_cli_finish(&run.cli, err);

	return run.status ? run.status : status;
}
