// SPDX-License-Identifier: GPL-3.0-or-later
/* opannotate's listings: source and assembly, with the samples of each line beside it. */
#pragma once

#include "pp/profile/request.h"

struct op_annotate_options {
	const struct op_request *request; /* loaded, and named with lines if @source */

	bool source, assembly;
	const char *output_dir;
	struct op_words search_dirs, base_dirs;
	struct op_words include_files, exclude_files; /* globs */

	/* What objdump's parameters asked for. */
	const char *disassembler_options;
	bool raw_bytes, line_numbers;
};

/* The caller checks @out for write errors. With an output folder, nothing is written to it. */
op_must_check struct op_error *op_annotate_source(const struct op_annotate_options *options,
						  FILE *out);
op_must_check struct op_error *op_annotate_assembly(const struct op_annotate_options *options,
						    FILE *out);
