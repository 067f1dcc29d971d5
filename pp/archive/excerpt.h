// SPDX-License-Identifier: GPL-3.0-or-later
/* The part of a stored slice that a specification selects, as a slice that tells nothing of the
 * rest. */
#pragma once

#include "pp/profile/select.h"

/*
 * @slice was decoded with its seconds. In the excerpt, the samples that are left out count as
 * filtered, and the domains and events that are left out are not named.
 */
op_must_check struct op_error *op_excerpt_make(struct op_selector *selector,
					       const struct op_slice *slice,
					       const struct op_notifier *notifier,
					       struct op_slice **ret);
