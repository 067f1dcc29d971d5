// SPDX-License-Identifier: GPL-3.0-or-later
/* The xen-timer source: samples the registers of the tracker's guests, with no counters. */
#pragma once

#include "daemon/vmm/guest_tracker.h"

/*
 * Borrows @tracker. @event is a TIMER. If it is a guide, only the guests whose addresses xenoprof
 * logs wrongly are sampled.
 */
op_must_check struct op_error *op_vcpu_timer_open(struct op_guest_tracker *tracker,
						  const struct op_event *event,
						  struct op_source **ret);
