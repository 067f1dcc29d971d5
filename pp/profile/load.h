// SPDX-License-Identifier: GPL-3.0-or-later
/* Reads the samples that a specification selects into a profile. */
#pragma once

#include "pp/profile/loading.h"
#include "pp/profile/profile.h"
#include "pp/profile/progress.h"
#include "pp/profile/spec.h"

/* The profile may be empty. */
op_must_check struct op_error *op_profile_load(const struct op_spec *spec,
					       const struct op_loading *loading,
					       struct op_progress *progress,
					       struct op_profile **ret);
