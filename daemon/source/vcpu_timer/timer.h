// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The source that needs no counters, which users know as xen-timer. It looks at the tracker's
 * guests at jittered intervals: it asks which vCPUs have run, and reads their registers.
 */
#pragma once

#include "daemon/inspect/linux_guest/guests.h"
#include "daemon/source/source.h"

struct op_vcpu_timer_request {
	const struct op_guest_tracker *tracker;
	struct op_linux_guests *linux_guests;
	struct op_event event; /* a TIMER */
	enum op_guest_detail detail;
	unsigned callgraph;
	bool (*wants)(enum op_domain_type type); /* NULL to sample every guest */
};

/* Borrows the tracker and the Linux guests. */
op_must_check struct op_error *op_vcpu_timer_open(const struct op_vcpu_timer_request *request,
						  struct op_source **ret);
