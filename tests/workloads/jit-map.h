// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <err.h>
#include <stdio.h>
#include <unistd.h>

/* An empty JIT map for this process, open for writing. */
static inline FILE *create_map(void)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);

	FILE *map = fopen(path, "wx");

	if (!map)
		err(1, "%s", path);
	return map;
}
