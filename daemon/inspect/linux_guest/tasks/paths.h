// SPDX-License-Identifier: GPL-3.0-or-later
/* The paths of a guest's files and control groups. They are only text: never open one. */
#pragma once

#include "daemon/inspect/linux_guest/memory/view.h"

/* A path is found from its end, so it is built from the end of this. */
struct op_guest_path {
	char bytes[1024];
};

/*
 * Each returns a string in @path, or NULL if it cannot be read. One that is too long or too deep
 * keeps its end, and begins with "/...".
 */

/* Of the struct file at @file, in the mount namespace in which it was opened. */
const char *op_guest_file_path(const struct op_linux_view *view, uint64_t file,
			       struct op_guest_path *path);

/* Of a task's struct css_set: in the unified hierarchy, or else in that of the CPU controller. */
const char *op_guest_cgroup_path(const struct op_linux_view *view, uint64_t css_set,
				 struct op_guest_path *path);
