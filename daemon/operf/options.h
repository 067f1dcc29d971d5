// SPDX-License-Identifier: GPL-3.0-or-later
/* operf's command line. */
#pragma once

#include "daemon/source/target.h"
#include "libop/cli/cli.h"
#include "libop/settings/settings.h"

struct operf_options {
	struct op_settings settings;
	bool system_wide;
	pid_t pid;	      /* 0 without --pid */
	const char **command; /* NULL without one */
	bool append, verbose;
};

extern const struct op_command operf_command;

/* Free @ret->settings even after a failure. */
op_must_check struct op_error *operf_parse(struct op_cli *cli, int argc, char **argv,
					   struct operf_options *ret);
