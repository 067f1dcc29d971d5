// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/tasks/paths.h"

#include <limits.h>

#define MAX_STEPS 64
#define CUT_MARK "..."

struct builder {
	const struct op_linux_view *view;
	struct op_guest_path *path;
	char *start;
	uint64_t failures; /* of reads, before it began */
	unsigned steps;
	bool is_cut, has_failed;
};

static struct builder begin(const struct op_linux_view *view, struct op_guest_path *path)
{
	char *end = path->bytes + sizeof(path->bytes) - 1;

	*end = '\0';
	return (struct builder){ view, path, end,
				 .failures = op_guest_memory_failures(view->memory) };
}

static void put_in_front(struct builder *builder, const char *name)
{
	size_t size = strlen(name);

	builder->start -= size;
	memcpy(builder->start, name, size);
	*--builder->start = '/';
}

static void add_name_at(struct builder *builder, uint64_t address)
{
	size_t room = builder->start - builder->path->bytes;
	char name[NAME_MAX + 1];

	if (!op_guest_memory_string(builder->view->memory, address, name, sizeof(name)))
		builder->has_failed = true;
	else if (room < 1 + strlen(name) + 1 + strlen(CUT_MARK))
		builder->is_cut = true;
	else
		put_in_front(builder, name);
}

static bool may_go_on(struct builder *builder)
{
	builder->is_cut |= ++builder->steps > MAX_STEPS;
	return !builder->is_cut && !builder->has_failed;
}

static const char *finish(struct builder *builder)
{
	if (builder->is_cut)
		put_in_front(builder, CUT_MARK);
	if (!*builder->start)
		put_in_front(builder, "");
	if (builder->has_failed ||
	    op_guest_memory_failures(builder->view->memory) != builder->failures)
		return NULL;
	return builder->start;
}

const char *op_guest_file_path(const struct op_linux_view *view, uint64_t file,
			       struct op_guest_path *path)
{
	const uint64_t vfsmount_offset = op_linux_at(view, 0, OP_MOUNT_VFSMOUNT);
	uint64_t dentry = op_linux_get(view, file, OP_FILE_DENTRY);
	uint64_t mount = op_linux_get(view, file, OP_FILE_MOUNT) - vfsmount_offset;
	struct builder builder = begin(view, path);

	while (may_go_on(&builder)) {
		uint64_t root = op_linux_get(view, mount + vfsmount_offset, OP_VFSMOUNT_ROOT);
		uint64_t parent = dentry == root ? op_linux_get(view, mount, OP_MOUNT_PARENT)
						 : op_linux_get(view, dentry, OP_DENTRY_PARENT);

		if (!root || !parent)
			return NULL;
		if (dentry == root) {
			if (parent == mount)
				break;
			dentry = op_linux_get(view, mount, OP_MOUNT_POINT);
			mount = parent;
			continue;
		}
		add_name_at(&builder, op_linux_get(view, dentry, OP_DENTRY_NAME));
		/* A file that is in no folder, such as a memfd, is its own parent. */
		if (parent == dentry)
			break;
		dentry = parent;
	}
	return finish(&builder);
}

static const char *path_of_cgroup(const struct op_linux_view *view, uint64_t cgroup,
				  struct op_guest_path *path)
{
	struct builder builder = begin(view, path);
	uint64_t node = op_linux_get(view, cgroup, OP_CGROUP_NODE);

	while (may_go_on(&builder)) {
		uint64_t name = op_linux_get(view, node, OP_KERNFS_NAME);
		uint64_t parent = op_linux_get(view, node, OP_KERNFS_PARENT);

		if (!name)
			return NULL;
		if (!parent)
			break;
		add_name_at(&builder, name);
		node = parent;
	}
	return finish(&builder);
}

const char *op_guest_cgroup_path(const struct op_linux_view *view, uint64_t css_set,
				 struct op_guest_path *path)
{
	int64_t controller = view->layout->constants[OP_CPU_CONTROLLER];
	const char *unified =
		path_of_cgroup(view, op_linux_get(view, css_set, OP_CSS_SET_UNIFIED), path);

	if (!unified || strcmp(unified, "/") != 0 || controller < 0 ||
	    !op_linux_has(view, OP_CSS_SET_SUBSYSTEMS))
		return unified;

	uint64_t state = op_guest_memory_word(view->memory,
					      op_linux_at(view, css_set, OP_CSS_SET_SUBSYSTEMS) +
						      controller * sizeof(uint64_t));

	return path_of_cgroup(view, op_linux_get(view, state, OP_CSS_CGROUP), path);
}
