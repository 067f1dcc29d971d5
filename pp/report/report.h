// SPDX-License-Identifier: GPL-3.0-or-later
/* The reports that opreport writes as tables, most of them in OProfile's layouts. */
#pragma once

#include "libutil/file.h"
#include "pp/profile/request.h"

enum op_sort_key {
	OP_SORT_SAMPLE,
	OP_SORT_IMAGE,
	OP_SORT_APPLICATION,
	OP_SORT_SYMBOL,
	OP_SORT_DEBUG,
	OP_SORT_ADDRESS,
	OP_NR_SORT_KEYS
};

struct op_report {
	const struct op_request *request; /* loaded, and named for the reports on symbols */

	bool details, callgraph;
	bool debug_info, show_address, accumulated;
	bool global_percent, long_names, no_header;

	/* The keys that were asked for, each once. The others break ties, in their own order. */
	enum op_sort_key sort[OP_NR_SORT_KEYS];
	size_t nr_sort_keys;
	bool reverse;

	struct op_keys by;
	bool with_callees, csv;
};

/* Each writes nothing if it refuses the profile. The caller checks @out for write errors. */
op_must_check struct op_error *op_report_images(const struct op_report *report, FILE *out);
op_must_check struct op_error *op_report_symbols(const struct op_report *report, FILE *out);
op_must_check struct op_error *op_report_domains(const struct op_report *report, FILE *out);
op_must_check struct op_error *op_report_by(const struct op_report *report, FILE *out);
op_must_check struct op_error *op_report_xml(const struct op_report *report, FILE *out);

static inline const char *op_report_label(const struct op_report *report, struct op_label label)
{
	return report->long_names ? label.full : label.brief;
}

static inline const char *op_report_source(const struct op_report *report, const char *path)
{
	return report->long_names ? path : op_path_base(path);
}
