// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/cgroups.h"

#include <stdlib.h>
#include <string.h>

void op_cgroups_free(struct op_cgroups *cgroups)
{
	op_map_each(entry, &cgroups->by_id)
		free(entry->value);
	op_map_free(&cgroups->by_id);
	*cgroups = (struct op_cgroups){ 0 };
}

void op_cgroups_trim(struct op_cgroups *cgroups)
{
	if (cgroups->by_id.entries.count > OP_MAX_CGROUPS)
		op_cgroups_free(cgroups);
}

struct op_cgroup *op_cgroup_new(const char *path)
{
	size_t size = strlen(path) + 1;
	struct op_cgroup *group = calloc(1, sizeof(*group) + size);

	if (group)
		memcpy(group->path, path, size);
	return group;
}

bool op_cgroups_add(struct op_cgroups *cgroups, uint64_t id, const char *path)
{
	struct op_cgroup *before = op_cgroups_find(cgroups, id), *group = op_cgroup_new(path);

	if (!group || !op_map_put(&cgroups->by_id, id, group)) {
		free(group);
		return false;
	}
	free(before);
	return true;
}
