// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/procfs/scan.h"

#include <inttypes.h>

#include "daemon/inspect/procfs/originals.h"
#include "daemon/inspect/procfs/proc.h"
#include "libutil/clock.h"

struct scan {
	struct op_tasks *tasks;
	uint64_t time_ns;
	bool was_stale; /* the process in hand was, so its threads may have other names by now */
	struct op_buffer text;
};

static struct op_span bare_path(const char *path)
{
	struct op_span bare = op_span_of(path);

	op_span_eat_suffix(&bare, OP_DELETED_SUFFIX);
	return bare;
}

/* A record names a file from the process's root, and /proc from ours. */
static bool is_same_path(const char *recorded, const char *shown)
{
	struct op_span tail = bare_path(recorded), whole = bare_path(shown);

	return tail.size <= whole.size &&
	       !memcmp(tail.at, whole.at + whole.size - tail.size, tail.size);
}

static bool is_same_code(const struct op_region *known, const struct op_region *shown)
{
	if (known->kind != shown->kind || known->kind == OP_IMAGE_ANON)
		return known->kind == shown->kind;
	if (known->start - known->offset != shown->start - shown->offset)
		return false;
	return known->inode ? known->inode == shown->inode : is_same_path(known->path, shown->path);
}

static bool merge_region(const struct scan *scan, struct op_process *process,
			 struct op_region *shown)
{
	const struct op_mapping *known = op_space_find(process->space, shown->start);

	if (known && is_same_code(known->region->cover ?: known->region, shown)) {
		if (known->end >= shown->end)
			return true;
	} else if (known) {
		/* Either its record was lost, or it is still to come. Until then, no one knows. */
		shown->certain_ns = OP_MAX(shown->mapped_ns, scan->time_ns);
	}
	return op_process_map(process, shown);
}

/* In a maps file, "\012" is a newline or just that. The mapping's link knows. */
static void settle_escapes(uint32_t tid, const struct op_raw_map *map, char path[PATH_MAX])
{
	char name[64], exact[PATH_MAX];

	if (!strchr(path, '\n'))
		return;
	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, map->start, map->end);
	if (op_proc_link(tid, name, exact))
		memcpy(path, exact, PATH_MAX);
}

/* A program that has replaced all of its code with a copy still has the rest of its file mapped. */
static bool find_program_by_data(struct op_process *process, struct op_span rest,
				 const char *program, uint64_t now_ns)
{
	char path[PATH_MAX];

	for (struct op_proc_map shown; op_proc_next_any_map(&rest, path, &shown);) {
		if (strcmp(path, program) != 0)
			continue;

		op_cleanup(op_region_releasep) struct op_region *region =
			op_region_new(&shown.map, now_ns);

		if (region)
			op_process_set_program(process, region);
		return region;
	}
	return true;
}

/* Takes in the maps of @tid, whose text has been read. */
static bool merge_maps(struct scan *scan, struct op_process *process, uint32_t tid)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	struct op_span rest = op_buffer_span(&scan->text);
	char path[PATH_MAX], program[PATH_MAX];
	bool seeks_program = op_proc_link(tid, "exe", program), may_have_copies = false;

	for (struct op_raw_map map; op_proc_next_map(&rest, path, &map);) {
		settle_escapes(tid, &map, path);

		op_cleanup(op_region_releasep) struct op_region *region = op_region_new(&map, now);

		if (!region || !merge_region(scan, process, region))
			return false;
		if (seeks_program && region->kind == OP_IMAGE_FILE && !strcmp(path, program)) {
			op_process_set_program(process,
					       op_space_find(process->space, map.start)->region);
			seeks_program = false;
		}
		may_have_copies |= op_region_may_be_copy(region);
	}
	rest = op_buffer_span(&scan->text);
	if (!may_have_copies)
		return true;
	if (seeks_program && !process->program &&
	    !find_program_by_data(process, rest, program, now))
		return false;
	return op_originals_guess(process, rest, now);
}

static bool list_threads(uint32_t pid, const struct op_proc_stat *stat, op_threads *ret)
{
	char folder[32];

	if (stat->nr_threads <= 1)
		return stat->is_zombie || op_threads_add(ret, pid);
	snprintf(folder, sizeof(folder), "/proc/%u/task", pid);

	op_cleanup(closedirp) DIR *listing = op_folder_list(AT_FDCWD, folder);

	/* A main thread that has ended stays listed until the others have. */
	for (uint32_t tid; op_proc_next_id(listing, &tid);)
		if ((tid != pid || !stat->is_zombie) && !op_threads_add(ret, tid))
			return false;
	return true;
}

void op_scan_thread_name(uint32_t pid, uint32_t tid, struct op_task_name *name)
{
	op_autobuffer struct op_buffer text = { 0 };
	char file[32];

	snprintf(file, sizeof(file), "task/%u/comm", tid);
	/* The file is the name and a newline. */
	if (!op_proc_read(pid, file, &text) || !text.size)
		return;
	op_buffer_resize(&text, text.size - 1);
	*name = op_task_name_of(op_buffer_text(&text));
}

static bool update_threads(struct scan *scan, struct op_process *process,
			   const struct op_proc_stat *stat)
{
	op_autovec op_threads live = { 0 };

	if (!list_threads(process->pid, stat, &live))
		return false;
	for (size_t i = process->threads.count; i--;)
		if (!op_threads_find(&live, process->threads.items[i].tid))
			op_tasks_end_thread(scan->tasks, process, &process->threads.items[i]);
	op_vec_each(listed, &live) {
		struct op_thread *thread = op_process_add_thread(process, listed->tid);

		if (!thread)
			return false;
		/* Losses come when time is short, so a known name waits for the thread's next
		 * sample. */
		if (*thread->name.text)
			thread->name.is_stale |= scan->was_stale;
		else if (thread->tid != process->pid)
			op_scan_thread_name(process->pid, thread->tid, &thread->name);
	}
	return true;
}

/* /proc counts from boot, and so includes the time spent suspended. */
static uint64_t monotonic_of_ticks(uint64_t ticks)
{
	uint64_t since_boot = ticks * (OP_NS_PER_S / sysconf(_SC_CLK_TCK));
	uint64_t awake = op_clock_ns(CLOCK_MONOTONIC);
	uint64_t suspended = op_clock_ns(CLOCK_BOOTTIME) - awake;

	return since_boot > suspended ? since_boot - suspended : 0;
}

static bool update(struct scan *scan, struct op_process *process, const struct op_proc_stat *stat)
{
	op_process_rename(process, stat->comm);
	process->parent = stat->parent;
	process->is_kernel_thread = stat->is_kernel_thread;
	process->is_unchanged_fork = stat->is_unchanged_fork;
	if (!update_threads(scan, process, stat))
		return false;
	if (!process->threads.count)
		return op_tasks_end(scan->tasks, process, scan->time_ns);
	if (stat->is_kernel_thread)
		return true;
	op_vec_each(thread, &process->threads)
		if (op_proc_read(thread->tid, "maps", &scan->text) && scan->text.size)
			return merge_maps(scan, process, thread->tid);
	return true;
}

static struct op_process *scan_process(struct scan *scan, uint32_t pid)
{
	struct op_process *process = op_tasks_find(scan->tasks, pid);
	struct op_proc_stat stat;
	bool exists = op_proc_read(pid, "stat", &scan->text) &&
		      op_proc_parse_stat(op_buffer_span(&scan->text), &stat);
	uint64_t forked_ns = exists ? monotonic_of_ticks(stat.start_ticks) : 0;

	/* One that began clearly later has only the pid in common with the one that we know. */
	if (!process || (process->forked_ns && forked_ns > process->forked_ns + OP_NS_PER_S))
		process = op_tasks_add(scan->tasks, pid);
	if (!process)
		return NULL;
	scan->was_stale = process->is_stale;
	process->scanned_ns = scan->time_ns;
	process->is_stale = false;
	if (!process->forked_ns)
		process->forked_ns = forked_ns;
	if (exists)
		return update(scan, process, &stat) ? process : NULL;
	return op_tasks_end(scan->tasks, process, scan->time_ns) ? process : NULL;
}

struct op_process *op_scan_process(struct op_tasks *tasks, uint32_t pid, uint64_t time_ns)
{
	struct scan scan = { .tasks = tasks, .time_ns = time_ns };
	struct op_process *process = scan_process(&scan, pid);

	op_buffer_free(&scan.text);
	return process;
}

static bool read_all(struct op_tasks *tasks, DIR *listing, uint64_t time_ns)
{
	struct scan scan = { .tasks = tasks, .time_ns = time_ns };
	bool ok = true;

	for (uint32_t pid; ok && op_proc_next_id(listing, &pid);)
		ok = scan_process(&scan, pid) != NULL;
	op_buffer_free(&scan.text);
	return ok;
}

static bool mark_all(struct op_tasks *tasks, DIR *listing, uint64_t time_ns)
{
	op_map_each(entry, &tasks->by_pid)
		((struct op_process *)entry->value)->is_stale = false;
	for (uint32_t pid; op_proc_next_id(listing, &pid);) {
		struct op_process *process = op_tasks_find(tasks, pid);

		if (process)
			process->is_stale = true;
	}

	/* The records of these exits may be among the missing. */
	op_map_each(entry, &tasks->by_pid) {
		struct op_process *process = entry->value;

		if (!process->is_stale && !op_tasks_end(tasks, process, time_ns))
			return false;
	}
	return true;
}

bool op_scan_all(struct op_tasks *tasks, uint64_t time_ns)
{
	op_cleanup(closedirp) DIR *listing = op_folder_list(AT_FDCWD, "/proc");

	return tasks->by_pid.entries.count ? mark_all(tasks, listing, time_ns)
					   : read_all(tasks, listing, time_ns);
}
