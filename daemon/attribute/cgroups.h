// SPDX-License-Identifier: GPL-3.0-or-later
/* The paths of control groups. */
#pragma once

#include "daemon/attribute/tasks.h"

/* A zeroed table is empty. */
struct op_cgroups {
	struct op_map by_id;
	bool walked; /* the groups that are older than the recording have been listed */
};

void op_cgroups_free(struct op_cgroups *cgroups);

/* False when out of memory. */
op_must_check bool op_cgroups_add(struct op_cgroups *cgroups, uint64_t id, const char *path);

/* Adds the groups in the tree at @folder. False when out of memory. */
op_must_check bool op_cgroups_walk(struct op_cgroups *cgroups, const char *folder);

/* Call between slices: no record tells of a group's end, so the table would grow for ever. */
void op_cgroups_trim(struct op_cgroups *cgroups);

/*
 * Sets @ret to the path's position among the slice's strings, or to OP_NONE if it is unknown. It
 * goes by @id, or else by @process; they may be 0 and NULL. False when out of memory.
 */
op_must_check bool op_cgroups_find(struct op_cgroups *cgroups, const struct op_tasks *tasks,
				   const struct op_output *output, uint64_t id,
				   struct op_process *process, uint32_t *ret);
