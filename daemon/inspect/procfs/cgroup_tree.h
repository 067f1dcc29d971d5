// SPDX-License-Identifier: GPL-3.0-or-later
/* Lists the control groups from their file system. Both give false when out of memory. */
#pragma once

#include "daemon/machine/cgroups.h"

/* Adds the groups of the hierarchy whose ids samples carry. */
op_must_check bool op_cgroup_tree_read(struct op_cgroups *cgroups);

/* Adds the groups in the tree at @folder. */
op_must_check bool op_cgroup_tree_walk(struct op_cgroups *cgroups, const char *folder);
