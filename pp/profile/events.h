// SPDX-License-Identifier: GPL-3.0-or-later
/* Turns the events that were recorded into those that a report tells apart. */
#pragma once

#include "pp/profile/profile.h"

/*
 * Drops the events with no samples, makes one of those that count the same thing at the same rate,
 * puts them in the order of their columns, and renumbers the samples and the timeline.
 */
op_must_check struct op_error *op_events_settle(struct op_profile *profile, bool merge_masks);

/* Whether they count the same thing, at whatever rate. */
bool op_events_alike(const struct op_event *a, const struct op_event *b);
