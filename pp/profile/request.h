// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The options and the set-up that opreport, opannotate, oparchive and opgprof share:
 *
 *	op_request_init(&request, &command, stdout, stderr);
 *	err = op_request_parse(&request, argc, argv, arg);
 *	... unless request.cli.answered: op_request_load(), op_request_name(), the output ...
 *	return op_request_finish(&request, err);
 */
#pragma once

#include "libop/cli/cli.h"
#include "pp/profile/load.h"

/* The vals of the shared options. Those of a tool's own lie below. */
enum op_request_option {
	OP_OPTION_SESSION_DIR = 0x1000,
	OP_OPTION_IMAGE_PATH,
	OP_OPTION_ROOT,
	OP_OPTION_GUEST_ROOT,
	OP_OPTION_VERBOSE,
	OP_OPTION_DOMAIN_LABELS,
	OP_OPTION_DEBUGINFOD,
	OP_OPTION_INCLUDE_SYMBOLS,
	OP_OPTION_EXCLUDE_SYMBOLS,
	OP_OPTION_THRESHOLD,
	OP_OPTION_EXCLUDE_DEPENDENT,
	OP_OPTION_DEMANGLE,
	OP_OPTION_MERGE,
	OP_OPTION_SEPARATE,
};

/* For POPT_ARG_INCLUDE_TABLE: what every tool has, and -i, -e, -t, -x, -D and -m. */
extern const struct poptOption op_request_options[];
extern const struct poptOption op_request_filter_options[];

struct op_request {
	struct op_cli cli;
	struct op_progress progress; /* warn through progress.notifier */
	const char *command_line;    /* the tool's name and its words, each followed by a space */

	/* From the command line. A tool may change them before it loads. */
	struct op_specs specs;
	struct op_loading loading;
	struct op_naming naming;
	double threshold; /* in percent */
	struct op_words include_symbols, exclude_symbols, image_path;
	OP_VEC(struct op_given_root) guest_roots;
	bool stats, labels_given;
	bool keeps_names; /* those that differ between the sides of a diff are not made to match */
	bool keeps_idle_threads; /* even where they bury the other waits */
	bool allow_diff;	 /* else a diff is refused */
	bool explains; /* the output is about unnamed samples, so needs no warning of them */

	struct op_profile *profile;
	struct op_profile *baseline; /* NULL but in a diff */
	struct op_strings hints;     /* to follow the error that nothing matches */
	struct op_arena arena;
};

/* @request must not move afterwards. */
void op_request_init(struct op_request *request, const struct op_command *command, FILE *out,
		     FILE *messages);

/* For the command's take_option(), to hand on every val that is not its own. */
op_must_check struct op_error *op_request_take_option(struct op_request *request, int val,
						      const char *value);

/* Options, which reach take_option() with @arg, and the profile specification. */
op_must_check struct op_error *op_request_parse(struct op_request *request, int argc, char **argv,
						void *arg);

/* Loads the profiles, and tells the user of their blind spots, gaps and losses. */
op_must_check struct op_error *op_request_load(struct op_request *request);

/* Names them, and tells the user if much is left unnamed, or if -i matches nothing. */
op_must_check struct op_error *op_request_name(struct op_request *request);

/* Fills the zeroed @filter for the function: tag of @spec. */
op_must_check struct op_error *op_request_function_filter(struct op_request *request,
							  const struct op_spec *spec,
							  struct op_function_filter *filter);
/* Whether -i and -e let @function through. */
bool op_request_keeps(const struct op_request *request, const struct op_function *function);

/* Frees @request, and then is op_cli_finish(). */
int op_request_finish(struct op_request *request, struct op_error *err);
