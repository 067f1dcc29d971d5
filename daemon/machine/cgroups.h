// SPDX-License-Identifier: GPL-3.0-or-later
/* The paths of a machine's control groups. */
#pragma once

#include "daemon/machine/memo.h"
#include "libutil/map.h"

#define OP_MAX_CGROUPS 16384

struct op_cgroup {
	struct op_memo string;
	char path[];
};

/* NULL when out of memory. To be freed. */
struct op_cgroup *op_cgroup_new(const char *path);

/* A zeroed table is empty. */
struct op_cgroups {
	struct op_map by_id;
	bool is_listed; /* it has the groups that no record tells of, being older */
};

void op_cgroups_free(struct op_cgroups *cgroups);

/* False when out of memory. */
op_must_check bool op_cgroups_add(struct op_cgroups *cgroups, uint64_t id, const char *path);

/* NULL if @id is unknown. */
static inline struct op_cgroup *op_cgroups_find(const struct op_cgroups *cgroups, uint64_t id)
{
	return op_map_get(&cgroups->by_id, id);
}

/* Call between slices: no record tells of a group's end, so the table would grow for ever. */
void op_cgroups_trim(struct op_cgroups *cgroups);
