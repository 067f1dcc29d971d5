// SPDX-License-Identifier: GPL-3.0-or-later
/* The command line of opreport. */
#pragma once

#include "pp/report/report.h"

enum op_output {
	OP_OUTPUT_IMAGES,
	OP_OUTPUT_SYMBOLS,
	OP_OUTPUT_DOMAINS,
	OP_OUTPUT_EXPLAIN,
	OP_OUTPUT_BY,
	OP_OUTPUT_CSV,
	OP_OUTPUT_XML,
	OP_OUTPUT_FOLDED,
	OP_OUTPUT_JSON,
	OP_OUTPUT_PPROF,
	OP_OUTPUT_HTML,
	OP_NR_OUTPUTS
};

struct op_report_options {
	struct op_request request;
	struct op_report report;
	enum op_output output;
	const char *output_file; /* or NULL */

	uint32_t format; /* what --format chose: an enum op_output, the first one for text */
	uint64_t given;	 /* a bit for each option */
};

extern const struct op_command op_report_command;

/* Whether the output shows functions, so that the profile has to be named. */
bool op_report_needs_names(const struct op_report_options *options);

/*
 * Call op_request_init() first, with op_report_command. Refuses options that do not fit the
 * output, and asks the request for no more than the output needs.
 */
op_must_check struct op_error *op_report_options_parse(struct op_report_options *options, int argc,
						       char **argv);

/* Whether it is one of OProfile's, in which a guest is four images. */
bool op_report_has_classic_layout(const struct op_report_options *options);
