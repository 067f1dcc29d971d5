// SPDX-License-Identifier: GPL-3.0-or-later
/* Tells the reader of call stacks when many of them lack their outer frames. */
#pragma once

#include "pp/profile/profile.h"

/*
 * @profile was loaded with its stacks, and named. It is about the recorder's own machine. Stacks
 * that are as deep as was asked for are short only to a reader who @needs_whole ones.
 */
op_must_check struct op_error *op_notices_short_stacks(const struct op_profile *profile,
						       bool needs_whole,
						       const struct op_notifier *notifier);
