// SPDX-License-Identifier: GPL-3.0-or-later
/* The xen-timer source: samples the registers of the roster's guests, with no counters. */
#pragma once

#include "daemon/xen/roster.h"

/*
 * Borrows @roster. @event is a TIMER. If it is a guide, only the guests whose addresses xenoprof
 * logs wrongly are sampled.
 */
op_must_check struct op_error *op_timer_open(struct op_roster *roster, const struct op_event *event,
					     struct op_source **ret);
