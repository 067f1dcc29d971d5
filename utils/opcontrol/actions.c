// SPDX-License-Identifier: GPL-3.0-or-later
/* What each of opcontrol's actions does. The wording of its messages is OProfile's. */
#include <glob.h>

#include "libop/control/client.h"
#include "libop/control/marks.h"
#include "libop/control/process.h"
#include "libop/settings/daemonrc.h"
#include "libop/settings/describe.h"
#include "libop/store/session.h"
#include "libutil/escape.h"
#include "libutil/file.h"
#include "utils/opcontrol/job.h"

/* Where the daemon is that the action means: one that runs keeps the folder that it began in. */
static const char *session_dir(const struct op_job *job)
{
	return op_job_gives(job, "session-dir") ? job->settings.session_dir
						: job->stored.session_dir;
}

static void say(const struct op_job *job, const char *line)
{
	op_autobuffer struct op_buffer text = { 0 };

	op_escape(&text, line);
	fprintf(job->cli.out, "%s\n", op_buffer_text(&text));
	fflush(job->cli.out); /* to keep its place among the messages */
}

/* Where no daemon answers, that is no error: the reply's pid is then 0. */
static struct op_error *ask_in(const struct op_job *job, const char *dir, enum op_verb verb,
			       struct op_reply *reply)
{
	pid_t holder = op_session_holder(dir);

	if (holder > 0 && op_process_is_stopped(holder)) {
		if (job->action == OP_ACTION_STATUS)
			return op_error_new(OP_ERR_BUSY,
					    "the daemon is stopped; continue it with kill -CONT %d",
					    holder);
		op_notify(&job->cli.notifier, OP_NOTICE,
			  "The daemon is stopped: waiting for kill -CONT %d.", holder);
	}

	struct op_error *err =
		op_control_call(dir, (struct op_control_request){ verb, job->save_name },
				OP_WAIT_FOR_EVER, &job->cli.notifier, reply);

	if (!op_control_is_absent(err))
		return err;
	op_error_free(err);
	reply->pid = 0;
	op_process_await_killed(dir);
	return NULL;
}

static struct op_error *ask(const struct op_job *job, enum op_verb verb, struct op_reply *reply)
{
	return ask_in(job, session_dir(job), verb, reply);
}

static struct op_error *announce_daemon(struct op_job *job)
{
	op_autoreply struct op_reply reply = { 0 };
	struct op_span first;

	if (!job->settings.nr_events)
		OP_TRY(ask(job, OP_VERB_EVENTS, &reply));
	for (struct op_span rest = op_buffer_span(&reply.data); op_next_line(&rest, &first);)
		fprintf(job->cli.out, "Using default event: %.*s\n", OP_SPAN_ARGS(first));
	say(job, "Using 2.6+ OProfile kernel interface.");
	if (job->settings.vmlinux)
		say(job, "Reading module info.");

	const char *line = op_arena_printf(
		&job->settings.arena, "Using log file %s/samples/" OP_LOG_NAME, session_dir(job));

	OP_TRY_ALLOC(line);
	say(job, line);
	say(job, "Daemon started.");
	return NULL;
}

/* The settings are stored last, so that a start that fails leaves them as they were. */
static struct op_error *launch_daemon(struct op_job *job)
{
	op_autoreply struct op_reply reply = { 0 };

	OP_TRY(op_job_run_daemon(job, job->verbose ? "--verbose" : NULL));
	if (job->failed)
		return NULL;

	struct op_error *err = op_job_store(job);

	if (!err)
		return announce_daemon(job);
	op_error_free(ask(job, OP_VERB_SHUTDOWN, &reply));
	return err;
}

static bool same_folder(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static struct op_error *keep_daemon(struct op_job *job)
{
	op_vec_each(change, &job->changes)
		if (change->lifetime > (job->setup ? OP_KEPT_BY_SETUP : OP_KEPT))
			return op_error_new(OP_ERR_BUSY,
					    "--%s cannot change while the daemon runs; run "
					    "opcontrol --shutdown first",
					    change->option);
	return op_job_store(job);
}

static struct op_error *start(struct op_job *job)
{
	op_autoreply struct op_reply reply = { 0 };

	if (!same_folder(session_dir(job), job->stored.session_dir)) {
		if (job->has_daemon)
			return op_error_new(OP_ERR_BUSY,
					    "a daemon is already recording to %s; run opcontrol "
					    "--shutdown first",
					    job->stored.session_dir);
		OP_TRY(ask(job, OP_VERB_STATE, &reply));
		job->has_daemon = reply.pid;
	}
	OP_TRY(job->has_daemon ? keep_daemon(job) : launch_daemon(job));
	if (job->failed || job->action == OP_ACTION_START_DAEMON)
		return NULL;
	OP_TRY(ask(job, OP_VERB_START, &reply));
	if (!reply.pid)
		return op_error_new(OP_ERR_SYSTEM,
				    "the daemon has died; see %s/samples/" OP_LOG_NAME,
				    session_dir(job));
	say(job, "Profiler running.");
	return NULL;
}

static struct op_error *dump(struct op_job *job)
{
	op_autoreply struct op_reply reply = { 0 };

	OP_TRY(ask(job, OP_VERB_DUMP, &reply));
	job->failed = !reply.pid;
	if (job->failed)
		op_notify(&job->cli.notifier, OP_NOTICE,
			  "Unable to complete dump of oprofile data: is the oprofile daemon "
			  "running?");
	return NULL;
}

/* --stop, --shutdown and --deinit. */
static struct op_error *stop(struct op_job *job)
{
	op_autoreply struct op_reply reply = { 0 };
	bool ends = job->action != OP_ACTION_STOP;
	op_autoerror struct op_error *err =
		ask(job, ends ? OP_VERB_SHUTDOWN : OP_VERB_STOP, &reply);

	/* The daemon ends even if it cannot store its last samples. */
	if (err && ends && reply.pid)
		op_process_await_exit(reply.pid);
	OP_TRY(op_steal(err));
	if (reply.was_running)
		say(job, "Stopping profiling.");
	if (reply.pid && ends) {
		say(job, "Killing daemon.");
		op_process_await_exit(reply.pid);
	}
	if (job->action == OP_ACTION_DEINIT)
		op_notify(&job->cli.notifier, OP_NOTICE, "Unloading oprofile module");
	else if (!reply.pid)
		op_notify(&job->cli.notifier, OP_NOTICE, "Daemon not running");
	return NULL;
}

static struct op_error *save_or_reset_alone(const struct op_job *job)
{
	op_cleanup(op_session_closep) struct op_session *session = NULL;
	bool stale;

	if (job->action == OP_ACTION_RESET && access(session_dir(job), F_OK))
		return NULL;
	OP_TRY(op_session_open(session_dir(job), job->settings.session_group, &session));
	OP_TRY(op_session_lock(session, &stale));
	if (stale)
		op_notify(&job->cli.notifier, OP_NOTICE, OP_STALE_LOCK_NOTICE);
	return job->action == OP_ACTION_SAVE ? op_session_save(session, job->save_name)
					     : op_session_reset(session);
}

static struct op_error *save_or_reset(struct op_job *job)
{
	op_autoreply struct op_reply reply = { 0 };
	bool saves = job->action == OP_ACTION_SAVE;
	struct op_error *err = ask(job, saves ? OP_VERB_SAVE : OP_VERB_RESET, &reply);

	if (!err && reply.pid)
		say(job, "Signalling daemon... done");
	else if (!err)
		err = save_or_reset_alone(job);
	if (!err || !saves || err->code != OP_ERR_NOT_FOUND || err->errnum)
		return err;
	op_warn(&job->cli.notifier, err); /* nothing to save */
	return NULL;
}

static struct op_error *status(struct op_job *job)
{
	op_autoreply struct op_reply reply = { 0 };

	OP_TRY(ask(job, OP_VERB_STATUS, &reply));
	if (reply.pid) {
		fprintf(job->cli.out, "Daemon %s: pid %d\n", reply.running ? "running" : "paused",
			reply.pid);
	} else {
		say(job, "Daemon not running");
		op_settings_describe(&job->settings, &reply.data);
	}
	fputs(op_buffer_text(&reply.data), job->cli.out);
	if (op_daemonrc_has_next())
		say(job, "Changed settings wait for the next start.");
	return op_buffer_check(&reply.data);
}

static struct op_error *do_nothing(struct op_job *job)
{
	(void)job;
	return NULL;
}

static const struct {
	struct op_error *(*run)(struct op_job *job);
	bool takes_turn; /* it may change the settings, the session or whether a daemon exists */
} actions[OP_NR_ACTIONS] = {
	[OP_ACTION_SETUP] = { op_job_store, true },  [OP_ACTION_INIT] = { do_nothing, false },
	[OP_ACTION_START_DAEMON] = { start, true },  [OP_ACTION_START] = { start, true },
	[OP_ACTION_DUMP] = { dump, false },	     [OP_ACTION_STOP] = { stop, false },
	[OP_ACTION_SHUTDOWN] = { stop, true },	     [OP_ACTION_SAVE] = { save_or_reset, true },
	[OP_ACTION_RESET] = { save_or_reset, true }, [OP_ACTION_DEINIT] = { stop, true },
	[OP_ACTION_STATUS] = { status, false },
};

/* A bad setting must not keep a daemon from being stopped, nor its samples from the disk. */
static bool only_needs_session(enum op_action action)
{
	return action == OP_ACTION_DUMP || action == OP_ACTION_STOP ||
	       action == OP_ACTION_SHUTDOWN || action == OP_ACTION_DEINIT ||
	       action == OP_ACTION_STATUS;
}

/* Sets @has_daemon only where it matters: asking costs a round trip, and may wait. */
static struct op_error *load_settings(struct op_job *job, bool may_promote)
{
	op_autoreply struct op_reply reply = { 0 };
	bool stores = job->action == OP_ACTION_SETUP || op_job_starts(job);
	struct op_tolerance newest = { .changes = &job->changes,
				       .only_needs_session = only_needs_session(job->action) };
	struct op_tolerance current = newest;

	/* A repair that was made while the daemon ran is in daemonrc_new alone. */
	current.only_needs_session |= op_daemonrc_has_next();
	OP_TRY(op_daemonrc_load(OP_RC_CURRENT, &current, &job->cli.notifier, &job->stored));
	if (stores || may_promote)
		OP_TRY(ask_in(job, job->stored.session_dir, OP_VERB_STATE, &reply));
	job->has_daemon = reply.pid;
	if (may_promote && !job->has_daemon) {
		OP_TRY(op_daemonrc_promote());
		op_settings_free(&job->stored);
		OP_TRY(op_daemonrc_load(OP_RC_CURRENT, &newest, NULL, &job->stored));
	}
	OP_TRY(op_daemonrc_load(OP_RC_NEXT, &newest, NULL, &job->settings));
	OP_TRY(op_setting_changes_apply(&job->changes, OP_NEVER_KEPT, &job->settings));
	return stores ? op_job_validate(job) : NULL;
}

static bool xen_is_marked(const struct op_settings *settings)
{
	op_cleanup(globfree) glob_t pauses = { 0 };

	if (!access(OP_MARK_TRACE, F_OK))
		return true;
	return settings->source != OP_CHOOSE_PERF &&
	       (!access(OP_MARK_COUNTERS, F_OK) || !access(OP_MARK_INVITATIONS, F_OK) ||
		!glob(OP_MARK_PAUSE_PREFIX "*", 0, NULL, &pauses));
}

/* Releases what a killed recorder left in Xen, which may be another than the daemon in hand. */
static struct op_error *recover(struct op_job *job)
{
	return xen_is_marked(&job->settings) ? op_job_run_daemon(job, "--recover") : NULL;
}

struct op_error *op_job_execute(struct op_job *job)
{
	op_autoclose int turn = -1;
	bool is_root = !geteuid();

	if (job->action == OP_ACTION_CHECK)
		return op_job_run_daemon(job, "--check");
	if (!is_root && job->action != OP_ACTION_DUMP)
		return op_error_new(
			OP_ERR_DENIED,
			"normal users are limited to --dump, --list-events and --check; "
			"run as root, or use operf for your own commands");
	/* Without a home that can be written to, all but storing the settings still works. */
	if (is_root && (actions[job->action].takes_turn || op_daemonrc_has_next()))
		op_error_free(op_daemonrc_lock(&turn));
	OP_TRY(load_settings(job, turn >= 0 && op_daemonrc_has_next()));
	if (!actions[job->action].takes_turn)
		op_closep(&turn);
	/* A daemon that starts recovers by itself. */
	if (is_root && (job->has_daemon || !op_job_starts(job)))
		OP_TRY(recover(job));

	/* A recovery that fails must not keep a daemon from being stopped. */
	bool recovery_failed = job->failed;

	if (recovery_failed && !only_needs_session(job->action))
		return NULL;
	job->failed = false;
	OP_TRY(actions[job->action].run(job));
	job->failed |= recovery_failed;
	return NULL;
}
