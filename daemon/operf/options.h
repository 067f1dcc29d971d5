// SPDX-License-Identifier: GPL-3.0-or-later
/* operf's command line. */
#pragma once

#include "daemon/source/target.h"
#include "libop/cli/cli.h"
#include "libop/settings/settings.h"

struct operf_options {
	struct op_settings settings;
	bool system_wide;
	OP_VEC(pid_t) pids; /* each once */
	const char *
		*command; /* NULL without one. Beside either of the above it only sets the end */
	uint64_t duration_ns; /* 0 without one */
	bool append, verbose;
	op_words events; /* as they were given; their counts may depend on later options */
};

extern const struct op_command operf_command;

/* Free @ret even after a failure. */
op_must_check struct op_error *operf_parse(struct op_cli *cli, int argc, char **argv,
					   struct operf_options *ret);
void operf_options_free(struct operf_options *options);
