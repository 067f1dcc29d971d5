// SPDX-License-Identifier: GPL-3.0-or-later
/* The formats for other programs and for browsers. */
#pragma once

#include <stdio.h>

#include "pp/profile/profile.h"

struct op_export {
	const struct op_profile *profile;  /* named */
	const struct op_profile *baseline; /* the old side of a diff, named; else NULL */
	const char *title;		   /* the command line */
	const struct op_notifier *notifier;
};

/* A format that cannot show a diff refuses one. The caller checks @out for write errors. */
op_must_check struct op_error *op_export_folded(const struct op_export *export, FILE *out);
op_must_check struct op_error *op_export_json(const struct op_export *export, FILE *out);
op_must_check struct op_error *op_export_pprof(const struct op_export *export, FILE *out);
op_must_check struct op_error *op_export_html(const struct op_export *export, FILE *out);
