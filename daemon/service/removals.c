// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/service/removals.h"

#include <limits.h>
#include <sys/inotify.h>

#include "libutil/cleanup.h"
#include "libutil/clock.h"

#define DELAY_MS 1000

struct op_removals op_removals_watch(int dir)
{
	int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", dir);
	if (fd >= 0 && inotify_add_watch(fd, path, IN_DELETE | IN_MOVE) < 0)
		op_closep(&fd);
	return (struct op_removals){ .fd = fd };
}

int op_removals_timeout(const struct op_removals *removals)
{
	return removals->fd < 0 || removals->due_ns ? DELAY_MS : -1;
}

bool op_removals_are_due(struct op_removals *removals, bool is_readable)
{
	char events[sizeof(struct inotify_event) + NAME_MAX + 1];

	if (removals->fd < 0 ? !removals->due_ns
			     : is_readable && read(removals->fd, events, sizeof(events)) > 0)
		removals->due_ns = op_clock_ns(CLOCK_MONOTONIC) + DELAY_MS * OP_NS_PER_MS;
	if (!removals->due_ns || op_clock_ns(CLOCK_MONOTONIC) < removals->due_ns)
		return false;
	removals->due_ns = 0;
	return true;
}
