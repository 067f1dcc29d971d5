// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * How far a profile's samples can be trusted. One look of the timer at a vCPU can stand for many
 * samples, so their number alone claims too much.
 */
#pragma once

#include "pp/profile/profile.h"

/* The independent observations that the samples of @domain stand on. 0 if that is not known. */
uint64_t op_domain_looks(const struct op_domain *domain);
/* Whether it has samples that came in looks, and those were not counted. */
bool op_domain_lacks_looks(const struct op_domain *domain);

/* Says on how many looks the timer's samples of each selected domain stand. */
op_must_check struct op_error *op_looks_say(const struct op_profile *profile,
					    const struct op_notifier *notifier);

/*
 * Warns if chance in the timer's looks may have put two of the top rows in their order. Rows are
 * functions if @profile has been named, and else images, which inside a guest go by their own
 * labels or by those of their rows. The warning joins its notes, for exports.
 */
op_must_check struct op_error *op_looks_warn_of_order(struct op_profile *profile,
						      bool by_own_labels,
						      const struct op_notifier *notifier);
