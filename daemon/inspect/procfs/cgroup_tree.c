// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/procfs/cgroup_tree.h"

#include <linux/magic.h>
#include <sys/statfs.h>

#include "libutil/file.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define MAX_NESTING 32

/* A group's id is the inode number of its folder. */
static bool walk(struct op_cgroups *cgroups, DIR *folder, struct op_buffer *path, int nesting)
{
	size_t size = path->size;
	struct stat status;

	if (fstat(dirfd(folder), &status) || cgroups->by_id.entries.count >= OP_MAX_CGROUPS / 2)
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

bool op_cgroup_tree_walk(struct op_cgroups *cgroups, const char *folder)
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
bool op_cgroup_tree_read(struct op_cgroups *cgroups)
{
	if (is_unified(CGROUP_ROOT))
		return op_cgroup_tree_walk(cgroups, CGROUP_ROOT);
	if (is_unified(CGROUP_ROOT "/unified") && access(CGROUP_ROOT "/perf_event", F_OK) != 0)
		return op_cgroup_tree_walk(cgroups, CGROUP_ROOT "/unified");
	return true;
}
