// SPDX-License-Identifier: GPL-3.0-or-later
/* The gmon.out of one binary, for gprof. */
#pragma once

#include "pp/profile/profile.h"

/*
 * Appends the file to @out. The named @profile must have one event, and one binary or else one
 * program beside its libraries. Functions below @threshold percent of its samples are left out.
 */
op_must_check struct op_error *op_gmon_encode(const struct op_profile *profile, double threshold,
					      const struct op_notifier *notifier,
					      struct op_buffer *out);
