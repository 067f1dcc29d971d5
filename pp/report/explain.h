// SPDX-License-Identifier: GPL-3.0-or-later
/* opreport --explain: why samples have no name, image by image. */
#pragma once

#include "pp/profile/profile.h"

/* @profile must be named. The caller checks @out for write errors. */
op_must_check struct op_error *op_report_explain(const struct op_profile *profile, FILE *out);
