// SPDX-License-Identifier: GPL-3.0-or-later
/* What a reader must know of the samples in guests: which are estimates, and what they lack. */
#pragma once

#include "pp/profile/profile.h"

op_must_check struct op_error *op_notices_estimates(const struct op_slice *data,
						    const struct op_notifier *notifier);

/* Says why the programs of guests are not known, once for each reason. */
op_must_check struct op_error *op_notices_unknown_programs(const struct op_slice *data,
							   const struct op_notifier *notifier);
