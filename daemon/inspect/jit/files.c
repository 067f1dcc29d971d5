// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/jit/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>

#include "daemon/inspect/capture/handle.h"
#include "daemon/inspect/procfs/proc.h"
#include "daemon/inspect/share_calls.h"
#include "libutil/file.h"

/* File times, and the start times in /proc, are coarse. */
#define CLOCK_SLACK_NS OP_NS_PER_S
/* The recorder waits for a reading while its buffers fill, and a jitdump can be of any size. */
#define QUICK_READING_NS (OP_NS_PER_S / 20)
#define THOROUGH_READING_NS (OP_NS_PER_S / 2)

struct job {
	struct op_jit_files *files;
	struct op_jit_limits limits;
	bool is_thorough;
	uint64_t began_ns, cpu_ns;
};

struct op_jit_files *op_jit_files_new(struct op_jit_process process)
{
	struct op_jit_files *files = malloc(sizeof(*files));

	if (files)
		*files = (struct op_jit_files){ .process = process,
						.folder = -1,
						.of = { { .handle = -1 }, { .handle = -1 } } };
	return files;
}

void op_jit_files_let_go(struct op_jit_files *files)
{
	op_closep(&files->folder);
	for (int i = 0; i < OP_NR_JIT_FORMATS; i++)
		op_closep(&files->of[i].handle);
}

void op_jit_files_free(struct op_jit_files *files)
{
	if (!files)
		return;
	op_jit_files_let_go(files);
	for (int i = 0; i < OP_NR_JIT_FORMATS; i++) {
		op_jit_history_free(&files->of[i].log.history);
		free(files->of[i].refusal);
	}
	free(files->marker.path);
	free(files);
}

struct map_name {
	char text[32];
};

static struct map_name map_name(uint32_t pid)
{
	struct map_name name;

	snprintf(name.text, sizeof(name.text), "perf-%u.map", pid);
	return name;
}

/* 0 if there is no such file. */
static uint64_t stamp_of(int handle)
{
	struct statx status;

	if (handle < 0 || !op_handle_status(handle, &status))
		return 0;
	return op_hash(op_hash(status.stx_ino, status.stx_size), op_statx_ns(status.stx_ctime)) | 1;
}

static bool is_map_unchanged(const struct op_jit_files *files)
{
	const struct op_jit_file *map = &files->of[OP_JIT_MAP];
	const struct map_name name = map_name(files->process.inner_pid);

	if (files->folder < 0)
		return false;

	op_autoclose int found = op_handle_below(files->folder, name.text, !files->is_folder_local);

	return (found >= 0 || errno == ENOENT) &&
	       stamp_of(found >= 0 ? found : map->handle) == map->stamp;
}

bool op_jit_files_are_unchanged(struct op_jit_files *files)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	struct op_jit_file *dump = &files->of[OP_JIT_DUMP], *map = &files->of[OP_JIT_MAP];

	if (files->marker.path && (dump->handle < 0 || stamp_of(dump->handle) != dump->stamp))
		return false;
	if (!is_map_unchanged(files))
		return false;
	if (!dump->refusal)
		dump->log.seen_ns = now;
	if (!map->refusal)
		map->log.seen_ns = now;
	return true;
}

/* Returns false, for the caller to pass on. */
op_printf_like(2) static bool refuse(struct op_jit_file *file, const char *format, ...)
{
	va_list args;

	free(file->refusal);
	va_start(args, format);
	if (vasprintf(&file->refusal, format, args) < 0)
		file->refusal = NULL;
	va_end(args);
	return false;
}

static bool is_own(const struct op_jit_process *process, const struct stat *status)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(process->users); i++)
		if (status->st_uid == process->users[i])
			return true;
	/* The process may have begun as root. It gains no secret by a file that it can read. */
	return status->st_uid == 0 && status->st_mode & S_IROTH;
}

static bool trust_map(struct op_jit_files *files, int handle, const char *name)
{
	const struct op_jit_process *process = &files->process;
	struct op_jit_file *map = &files->of[OP_JIT_MAP];
	struct stat status;

	if (fstat(handle, &status))
		return refuse(map, "the JIT map /tmp/%s could not be examined: %m", name);
	if (!S_ISREG(status.st_mode))
		return refuse(map,
			      "the JIT map /tmp/%s was refused, because it is %s; have the runtime "
			      "write a regular file there",
			      name,
			      S_ISLNK(status.st_mode) ? "a symbolic link" : "no regular file");
	if (!is_own(process, &status) && process->is_guessed)
		return refuse(map,
			      "the JIT map /tmp/%s was refused, because it belongs to user %u, and "
			      "the process ended before its own user could be read; let it run "
			      "for longer",
			      name, status.st_uid);
	if (!is_own(process, &status))
		return refuse(map,
			      "the JIT map /tmp/%s was refused, because it belongs to user %u and "
			      "the process ran as user %u; have the process's own user write it",
			      name, status.st_uid,
			      process->users[OP_ARRAY_SIZE(process->users) - 1]);
	if (process->forked_ns &&
	    op_timespec_ns(status.st_mtim) + CLOCK_SLACK_NS < op_realtime_of(process->forked_ns))
		return refuse(map,
			      "the JIT map /tmp/%s was refused, because it was last written before "
			      "the process began; remove it, and have the runtime write its own",
			      name);
	return true;
}

static void hold(struct op_jit_file *file, int *handle)
{
	op_closep(&file->handle);
	file->handle = op_steal_fd(handle);
	free(op_steal(file->refusal));
}

/* False if nothing at all has the name. */
static bool find_map_in(struct op_jit_files *files, int folder, uint32_t pid)
{
	struct op_jit_file *map = &files->of[OP_JIT_MAP];
	const struct map_name name = map_name(pid);
	op_autoclose int found = folder < 0 ? -1 : op_handle_below(folder, name.text, false);

	if (found < 0 && folder >= 0 && errno != ENOENT)
		refuse(map,
		       "the JIT map /tmp/%s could not be looked for: %s; give the process a /tmp "
		       "that is a folder which the recorder may search",
		       name.text, errno == ENOTDIR ? "/tmp is a link or a file" : strerror(errno));
	if (found < 0)
		return false;
	map->stamp = stamp_of(found);
	if (trust_map(files, found, name.text))
		hold(map, &found);
	return true;
}

/* The map may have been written anew, or removed, or put into our /tmp by a tool outside. */
static void find_map(const struct job *job, int root)
{
	struct op_jit_files *files = job->files;
	struct op_jit_file *map = &files->of[OP_JIT_MAP];

	if (files->folder < 0 && root >= 0) {
		files->folder = op_handle_below(root, "tmp", false);
		files->is_folder_local = files->folder >= 0 && op_handle_is_local(files->folder);
	}
	if (find_map_in(files, files->folder, files->process.inner_pid))
		return;
	if (map->handle < 0 && (job->is_thorough || files->folder < 0)) {
		op_autoclose int ours = op_handle_of_link("/tmp");

		if (find_map_in(files, ours, files->process.pid))
			return;
	}
	map->stamp = stamp_of(map->handle);
}

/* Some file systems show a mapping another device than they show stat(). */
static bool is_marked_file(const struct op_jit_files *files, int handle)
{
	struct stat status;

	return handle >= 0 && !fstat(handle, &status) && S_ISREG(status.st_mode) &&
	       status.st_ino == files->marker.inode &&
	       (status.st_dev == files->marker.device || is_own(&files->process, &status));
}

static int open_marked_file(const struct op_jit_files *files, int root)
{
	const struct op_jit_marker *marker = &files->marker;
	op_autoclose int our_root = op_handle_of_link("/");
	const int roots[] = { root, our_root };

	/* A record gives the path from the process's root, and /proc from ours. */
	for (size_t i = 0; i < OP_ARRAY_SIZE(roots); i++) {
		op_autoclose int found = op_handle_below(roots[i], marker->path, false);

		if (is_marked_file(files, found))
			return op_steal_fd(&found);
	}

	op_autoclose int mapped = op_handle_of_link("/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
						    files->process.tid, marker->start, marker->end);

	return is_marked_file(files, mapped) ? op_steal_fd(&mapped) : -1;
}

static void find_dump(struct op_jit_files *files, int root)
{
	struct op_jit_file *dump = &files->of[OP_JIT_DUMP];

	if (files->marker.path && !is_marked_file(files, dump->handle)) {
		int found = open_marked_file(files, root);

		if (found >= 0)
			hold(dump, &found);
		else
			refuse(dump,
			       "the jitdump %s had been removed or replaced, or was out of the "
			       "recorder's reach; keep it in place while recording",
			       files->marker.path);
	}
	dump->stamp = stamp_of(dump->handle);
}

struct op_jit_file_name op_jit_files_name(const struct op_jit_files *files,
					  enum op_jit_format format)
{
	struct op_jit_file_name name;

	if (format == OP_JIT_DUMP)
		snprintf(name.text, sizeof(name.text), "the jitdump %s", files->marker.path);
	else
		snprintf(name.text, sizeof(name.text), "the JIT map /tmp/%s",
			 map_name(files->process.inner_pid).text);
	return name;
}

static void read_file(const struct job *job, enum op_jit_format format)
{
	struct op_jit_file *file = &job->files->of[format];
	uint64_t forked_ns = job->files->process.forked_ns;
	const unsigned nr_files =
		job->files->marker.path && job->files->of[OP_JIT_MAP].handle >= 0 ? 2 : 1;
	const size_t growth = OP_MIN(job->limits.growth / nr_files, OP_MAX_JIT_ROOM);
	const struct op_jit_reading reading = {
		.format = format,
		.born_ns = forked_ns - OP_MIN(forked_ns, CLOCK_SLACK_NS),
		.room = OP_MIN(file->log.history.size + growth, OP_MAX_JIT_ROOM),
		.work_ns = job->limits.work_ns / nr_files,
		.cpu_ns = job->is_thorough ? THOROUGH_READING_NS : QUICK_READING_NS,
		.takes_last_line = job->is_thorough,
	};

	if (file->handle < 0) {
		if (!file->refusal)
			file->log.seen_ns = job->began_ns;
		return;
	}

	op_autoclose int fd = op_handle_open(file->handle);

	if (fd < 0 || !op_jit_log_read(&file->log, fd, &reading)) {
		int cause = errno;

		refuse(file, "%s could not be read: %s%s",
		       op_jit_files_name(job->files, format).text, strerror(cause),
		       cause == EACCES ? "; let the recorder's user read it" : "");
	} else if (file->log.dump.damage) {
		refuse(file, "%s was refused from byte %" PRIu64 " on, because %s",
		       op_jit_files_name(job->files, format).text, file->log.dump.offset,
		       file->log.dump.damage);
	} else if (file->log.is_behind) {
		/* So that it counts as changed. */
		file->stamp = 0;
	}
}

/* They are in the process's memory, so reading them may block. */
static void read_arguments(struct op_jit_files *files)
{
	op_autobuffer struct op_buffer text = { 0 };

	if (files->has_read_arguments || !op_proc_read(files->process.tid, "cmdline", &text))
		return;
	files->has_read_arguments = true;
	for (struct op_span rest = op_buffer_span(&text), word; op_next_field(&rest, 0, &word);)
		files->writes_map_at_exit |= op_span_is(word, "-XX:+DumpPerfMapAtExit");
}

static void run_job(void *arg)
{
	struct job *job = arg;
	op_autoclose int root = op_handle_of_link("/proc/%u/root", job->files->process.tid);

	job->began_ns = op_clock_ns(CLOCK_MONOTONIC);
	read_arguments(job->files);
	find_dump(job->files, root);
	find_map(job, root);
	read_file(job, OP_JIT_DUMP);
	read_file(job, OP_JIT_MAP);
	job->cpu_ns = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void discard_job(void *job)
{
	op_jit_files_free(((struct job *)job)->files);
	free(job);
}

uint64_t op_jit_files_read(struct op_jit_files **files, struct op_jit_limits limits,
			   bool is_thorough, struct op_share *share)
{
	static const struct op_timed_call call = { run_job, discard_job, 3 * OP_NS_PER_S };
	struct job *job = op_share_may_call(share, OP_CALL_JIT) ? malloc(sizeof(*job)) : NULL;

	if (!job)
		return 0;
	*job = (struct job){ .files = op_steal(*files),
			     .limits = limits,
			     .is_thorough = is_thorough };
	if (!op_share_call(share, OP_CALL_JIT, &call, job))
		return 0;

	uint64_t cpu_ns = job->cpu_ns;

	*files = job->files;
	free(job);
	return cpu_ns;
}
