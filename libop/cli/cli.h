// SPDX-License-Identifier: GPL-3.0-or-later
/* What the main of every command shares: options, messages and the end of the output. */
#pragma once

#include <popt.h>

#include "libutil/notifier.h"
#include "libutil/vec.h"

/* What a command is. */
struct op_command {
	const char *name;
	const char *synopsis; /* what follows the name in the usage line */
	/* Each row has a positive val and no arg pointer. --help, --usage and --version are added.
	 */
	const struct poptOption *options;
	bool stops_at_operand;		/* the first operand begins another command's line */
	char help_letter, usage_letter; /* short forms beside -?, or 0 */
	/* Called for each option in order. @value is NULL or lives as long as the struct op_cli. */
	struct op_error *(*take_option)(void *arg, int val, const char *value);
};

/* One run of a command. */
struct op_cli {
	const struct op_command *command;
	FILE *out, *messages;
	struct op_notifier notifier; /* writes escaped lines to @messages */
	bool verbose;		     /* let OP_DEBUG through */
	bool answered;	       /* help or the version was written: there is nothing more to do */
	const char **operands; /* NULL-terminated */
	size_t nr_operands;

	poptContext context;
	struct poptOption table[6];
	OP_VEC(char *) values;
};

/* @cli must not move afterwards. */
void op_cli_init(struct op_cli *cli, const struct op_command *command, FILE *out, FILE *messages);

/* A mistyped option is an OP_ERR_USAGE that suggests the nearest valid one. */
op_must_check struct op_error *op_cli_parse(struct op_cli *cli, int argc, char **argv, void *arg);

/*
 * Flushes the output, writes @err (if any, and consumes it) as "NAME error: MESSAGE", and frees
 * @cli. Returns the exit status: 0, or 1 for @err or a failed write. A closed pipe is no failure.
 */
int op_cli_finish(struct op_cli *cli, struct op_error *err);
