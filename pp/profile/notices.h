// SPDX-License-Identifier: GPL-3.0-or-later
/* What the reader of a report must know before trusting it. */
#pragma once

#include "pp/profile/profile.h"

/* Blind spots, the recorder's warnings, gaps, losses, and stale or estimated samples. */
op_must_check struct op_error *op_notices_recording(const struct op_profile *profile,
						    const struct op_notifier *notifier);

/* Speaks up if over 5 % of the samples of the named @profile have no function. */
void op_notices_unnamed(const struct op_profile *profile, const struct op_notifier *notifier);

/* Appends what became of the samples: a line for each domain and source, and one for all. */
void op_notices_accounts(const struct op_profile *profile, struct op_buffer *out);
