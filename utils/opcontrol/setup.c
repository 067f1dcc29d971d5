// SPDX-License-Identifier: GPL-3.0-or-later
/* The settings of opcontrol's command line: checked, stored, and handed to oprofiled. */
#include <errno.h>
#include <glob.h>
#include <spawn.h>
#include <sys/wait.h>

#include "libop/events/encode.h"
#include "libop/settings/daemonrc.h"
#include "libop/store/session.h"
#include "libutil/compat.h"
#include "libutil/file.h"
#include "utils/opcontrol/job.h"

bool op_job_gives(const struct op_job *job, const char *option)
{
	return op_setting_changes_have(&job->changes, option);
}

static struct op_error *run(const char *const *argv, bool *failed)
{
	int status = 0;
	pid_t pid;

	fflush(NULL);

	int errnum = posix_spawn(&pid, argv[0], NULL, NULL, (char *const *)argv, environ);

	if (errnum || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return op_error_from_errno(errnum ?: errno, "cannot run %s", argv[0]);
	if (WIFSIGNALED(status))
		return op_error_new(OP_ERR_SYSTEM, "%s died: %s", argv[0],
				    strsignal(WTERMSIG(status)));
	*failed = WEXITSTATUS(status);
	return NULL;
}

struct op_error *op_job_run_daemon(struct op_job *job, const char *flag)
{
	op_autovec op_words argv = { 0 };

	OP_TRY_ALLOC(op_vec_push(&argv, job->daemon));
	op_vec_each(change, &job->changes) {
		const char *word = op_arena_printf(&job->settings.arena, "--%s%s%s", change->option,
						   change->value ? "=" : "", change->value ?: "");

		OP_TRY_ALLOC(word && op_vec_push(&argv, word));
	}
	OP_TRY_ALLOC(op_vec_push(&argv, flag) && op_vec_push(&argv, NULL));
	return run(argv.items, &job->failed);
}

static struct op_error *check_file(const char *option, const char *path)
{
	op_autoclose int fd = -1;
	struct op_error *err = path ? op_file_open(AT_FDCWD, path, 0, NULL, &fd) : NULL;

	return err ? op_error_advise(op_error_wrap(err, "--%s", option),
				     "give another file, or leave the option out")
		   : NULL;
}

/* Only what this line gives: a stored file that has gone must not block other changes. */
static struct op_error *check_files(const struct op_job *job)
{
	const struct op_settings *settings = &job->settings;

	if (op_job_gives(job, "vmlinux"))
		OP_TRY(check_file("vmlinux", settings->vmlinux));
	if (op_job_gives(job, "xen"))
		OP_TRY(check_file("xen", settings->xen));
	if (op_job_gives(job, "passive-images") || op_job_gives(job, "domains-images") ||
	    op_job_gives(job, "domain-images"))
		op_vec_each(image, &settings->passive_images)
			OP_TRY(check_file("passive-images", op_passive_image_file(*image)));
	return NULL;
}

/* No error: the file may be built later, or lie in a container. */
static void warn_of_absent_images(const struct op_job *job)
{
	op_vec_each(image, &job->settings.image_filter) {
		glob_t found = { 0 };

		if (**image != '/' || !access(*image, F_OK))
			continue;
		/* A '*' of ours matches slashes too, so this can only guess. */
		if (glob(*image, GLOB_NOSORT, NULL, &found) == GLOB_NOMATCH)
			op_notify(&job->cli.notifier, OP_WARNING,
				  "--image: found no file %s, so it may keep no samples; check the "
				  "path, or give the base name alone",
				  *image);
		globfree(&found);
	}
}

struct op_error *op_job_validate(const struct op_job *job)
{
	const struct op_settings *settings = &job->settings;
	struct op_counter_code code;
	struct op_event event;
	gid_t group;

	if (settings->active_domains.count && !op_job_starts(job))
		return op_error_new(
			OP_ERR_USAGE,
			"--active-domains is never stored; give it with --start-daemon");
	/* A start leaves the names to the source, which knows the CPU as Xen sees it. */
	if (op_job_gives(job, "event") && (!op_job_starts(job) || job->has_daemon))
		for (size_t i = 0; i < settings->nr_events; i++)
			OP_TRY(op_event_describe(&settings->events[i], NULL, NULL, &event, &code));
	OP_TRY(op_settings_check(settings));
	if (op_job_gives(job, "session-group") && settings->session_group)
		OP_TRY(op_session_find_group(settings->session_group, &group));
	if (op_job_gives(job, "image"))
		warn_of_absent_images(job);
	return check_files(job);
}

struct op_error *op_job_store(struct op_job *job)
{
	enum op_lifetime shortest = job->setup || !op_job_starts(job) ? OP_KEPT_BY_SETUP : OP_KEPT;
	op_cleanup(op_settings_free) struct op_settings kept = { 0 };
	op_autobuffer struct op_buffer before = { 0 }, after = { 0 };
	struct op_tolerance tolerance = { .changes = &job->changes };
	bool any = false;

	op_vec_each(change, &job->changes)
		any |= change->lifetime <= shortest;
	if (!any)
		return NULL;
	op_settings_init(&kept);
	OP_TRY(op_daemonrc_load(OP_RC_NEXT, &tolerance, NULL, &kept));
	op_daemonrc_format(&kept, &before);
	OP_TRY(op_setting_changes_apply(&job->changes, shortest, &kept));
	if (!job->has_daemon)
		return op_daemonrc_store(OP_RC_CURRENT, &kept);

	op_daemonrc_format(&kept, &after);
	if (!tolerance.nr_skipped && !after.failed &&
	    !strcmp(op_buffer_text(&before), op_buffer_text(&after)))
		return NULL;
	OP_TRY(op_daemonrc_store(OP_RC_NEXT, &kept));
	op_notify(&job->cli.notifier, OP_NOTICE,
		  "The profiling daemon is active, and keeps the settings that it started with.");
	op_notify(&job->cli.notifier, OP_NOTICE,
		  "The changes take effect after opcontrol --shutdown, at the next start.");
	return NULL;
}
