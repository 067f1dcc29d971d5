// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/builds.h"

#include "daemon/inspect/capture/handle.h"
#include "libutil/clock.h"
#include "libutil/text.h"

#define RECENT_NS (30 * 86400 * OP_NS_PER_S)

static bool is_below(const char *path, const char *folder)
{
	return !strncmp(path, folder, strlen(folder));
}

/* Root can overwrite anything, so only the place tells that a package manager looks after it. */
static bool is_packaged(const char *path)
{
	static const char *const folders[] = { "/usr/",	  "/bin/",   "/sbin/", "/lib/",
					       "/lib32/", "/lib64/", "/snap/", "/nix/store/" };

	if (is_below(path, "/usr/local/") || is_below(path, "/usr/src/"))
		return false;
	for (size_t i = 0; i < OP_ARRAY_SIZE(folders); i++)
		if (is_below(path, folders[i]))
			return true;
	return false;
}

bool op_is_kept_build(enum op_keeping keeping, const char *path, int handle)
{
	struct statx status;

	if (keeping == OP_KEEP_NO_MORE || !op_handle_status(handle, &status) ||
	    (!status.stx_uid && is_packaged(path)))
		return false;
	return keeping == OP_KEEP_BUILDS ||
	       op_statx_ns(status.stx_mtime) + RECENT_NS > op_clock_ns(CLOCK_REALTIME);
}
