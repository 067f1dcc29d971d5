// SPDX-License-Identifier: GPL-3.0-or-later
/* Where Xen's xenoprof is missing, logs wrongly, or can harm the host. Makes no call to Xen. */
#pragma once

#include "daemon/source/xenoprof/hypercall.h"
#include "daemon/vmm/xen/platform.h"

#define OP_WATCHDOG_HAZARD \
	"on Intel, a xenoprof run leaves Xen's NMI watchdog off until the host reboots"

#define OP_BACKTRACE_HAZARD "xenoprof's call graphs can hang the host with an HVM or PVH guest"

/* Why this dom0 cannot have xenoprof whatever its CPU, or NULL if only trying can tell. */
op_must_check struct op_error *op_xenoprof_ruled_out(struct op_platform platform);

/* Since Xen 4.11, AMD's NMI handler reads where an HVM or PVH guest was last resumed. */
bool op_xenoprof_logs_stale_addresses(const struct op_xenoprof_cpu *cpu);

/* Whether that concerns a guest of this @type. */
static inline bool op_xenoprof_can_be_stale(enum op_domain_type type)
{
	return type != OP_DOMAIN_PV;
}

/* On Intel, Xen stops the counters with a switch that the watchdog's counter needs too. */
bool op_xenoprof_stops_watchdog(const struct op_xenoprof_cpu *cpu);

/*
 * Whether Xen may follow the stacks of a guest of this @type. To read an HVM or PVH guest's stack,
 * its NMI handler takes the lock of that guest's memory map, with interrupts off. Another CPU may
 * hold that lock while it waits for this one to flush its TLB.
 */
static inline bool op_xenoprof_can_backtrace(enum op_domain_type type)
{
	return type == OP_DOMAIN_PV;
}
