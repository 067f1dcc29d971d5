// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds out why a specification has selected nothing. */
#pragma once

#include "pp/profile/load.h"

/* Reads the profile again without its tags, and adds a line to @hints for each likely cause. */
op_must_check struct op_error *op_no_match_explain(const struct op_spec *spec,
						   const struct op_loading *loading,
						   const struct op_naming *naming,
						   struct op_strings *hints);
