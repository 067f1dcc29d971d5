// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/cgroups.h"

#include <linux/magic.h>
#include <sys/statfs.h>

#define CGROUP_ROOT "/sys/fs/cgroup"
#define MAX_GROUPS 16384
#define MAX_NESTING 32

struct cgroup {
	struct op_memo string;
	char path[];
};

void op_cgroups_free(struct op_cgroups *cgroups)
{
	op_map_each(entry, &cgroups->by_id)
		free(entry->value);
	op_map_free(&cgroups->by_id);
	*cgroups = (struct op_cgroups){ 0 };
}

void op_cgroups_trim(struct op_cgroups *cgroups)
{
	if (cgroups->by_id.entries.count > MAX_GROUPS)
		op_cgroups_free(cgroups);
}

bool op_cgroups_add(struct op_cgroups *cgroups, uint64_t id, const char *path)
{
	size_t size = strlen(path) + 1;
	struct cgroup *before = op_map_get(&cgroups->by_id, id);
	struct cgroup *group = calloc(1, sizeof(*group) + size);

	if (!group || !op_map_put(&cgroups->by_id, id, group)) {
		free(group);
		return false;
	}
	memcpy(group->path, path, size);
	free(before);
	return true;
}

/* A group's id is the inode number of its folder. */
static bool walk(struct op_cgroups *cgroups, DIR *folder, struct op_buffer *path, int nesting)
{
	size_t size = path->size;
	struct stat status;

	if (fstat(dirfd(folder), &status) || cgroups->by_id.entries.count >= MAX_GROUPS / 2)
		return true;
	if (path->failed || !op_cgroups_add(cgroups, status.st_ino, size ? path->data : "/"))
		return false;
	for (const struct dirent *entry; nesting < MAX_NESTING && (entry = readdir(folder));) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;

		op_cleanup(closedirp) DIR *child = op_folder_list(dirfd(folder), entry->d_name);

		op_buffer_resize(path, size);
		op_buffer_printf(path, "/%s", entry->d_name);
		if (child && !walk(cgroups, child, path, nesting + 1))
			return false;
	}
	return true;
}

bool op_cgroups_walk(struct op_cgroups *cgroups, const char *folder)
{
	op_cleanup(closedirp) DIR *root = op_folder_list(AT_FDCWD, folder);
	op_autobuffer struct op_buffer path = { 0 };

	return !root || walk(cgroups, root, &path, 0);
}

static bool is_unified(const char *folder)
{
	struct statfs status;

	return statfs(folder, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC;
}

/* Where perf_event has a hierarchy of its own, ids are of that one, which is seldom used. */
static bool walk_all(struct op_cgroups *cgroups)
{
	cgroups->walked = true;
	if (is_unified(CGROUP_ROOT))
		return op_cgroups_walk(cgroups, CGROUP_ROOT);
	if (is_unified(CGROUP_ROOT "/unified") && access(CGROUP_ROOT "/perf_event", F_OK) != 0)
		return op_cgroups_walk(cgroups, CGROUP_ROOT "/unified");
	return true;
}

/* A process that is gone was most likely in the group of its parent. */
static char *read_path(const struct op_tasks *tasks, const struct op_process *process)
{
	op_autobuffer struct op_buffer text = { 0 };
	struct op_span path;

	for (int steps = 0; process && steps < 4; steps++) {
		if (process->cgroup)
			return strdup(process->cgroup);
		if (op_proc_read(op_process_thread(process), "cgroup", &text) &&
		    op_proc_parse_cgroup(op_buffer_span(&text), &path))
			return op_span_dup(path);
		process = op_tasks_find(tasks, process->parent);
	}
	return strdup("");
}

static bool find_by_process(const struct op_tasks *tasks, const struct op_output *output,
			    struct op_process *process, uint32_t *ret)
{
	if (!process->cgroup)
		process->cgroup = read_path(tasks, process);
	if (!process->cgroup || !*process->cgroup)
		return process->cgroup != NULL;
	*ret = op_memoize(&process->cgroup_id, output,
			  op_slice_string(output->slice, process->cgroup));
	return *ret != OP_NONE;
}

bool op_cgroups_find(struct op_cgroups *cgroups, const struct op_tasks *tasks,
		     const struct op_output *output, uint64_t id, struct op_process *process,
		     uint32_t *ret)
{
	*ret = OP_NONE;
	if (id && !cgroups->walked && !op_map_get(&cgroups->by_id, id) && !walk_all(cgroups))
		return false;

	struct cgroup *group = id ? op_map_get(&cgroups->by_id, id) : NULL;

	if (!group)
		return !process || find_by_process(tasks, output, process, ret);
	*ret = op_memoize(&group->string, output, op_slice_string(output->slice, group->path));
	return *ret != OP_NONE;
}
