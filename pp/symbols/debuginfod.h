// SPDX-License-Identifier: GPL-3.0-or-later
/* Downloads by build-id. libdebuginfod brings some thirty libraries, so it is loaded on request. */
#pragma once

#include "libop/image/build_id.h"
#include "libutil/notifier.h"

enum op_download {
	OP_DOWNLOAD_BINARY,
	OP_DOWNLOAD_DEBUG,
};

struct op_debuginfod;

/* Fails if the library is missing or DEBUGINFOD_URLS names no server. Borrows @notifier. */
op_must_check struct op_error *op_debuginfod_open(const struct op_notifier *notifier,
						  struct op_debuginfod **ret);
void op_debuginfod_close(struct op_debuginfod *debuginfod);

/* The file's path in the user's cache, to be freed; or NULL. A server's failure is a warning. */
char *op_debuginfod_get(struct op_debuginfod *debuginfod, enum op_download what,
			const struct op_build_id *id);
