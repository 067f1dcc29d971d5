// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The xenoprof hypercall, one function for each operation. It keeps no order: in dom0 hold the
 * lock, and go through counters.h. Each returns 0 or an errno.
 */
#pragma once

#include "libop/events/encode.h"

#define OP_XENOPROF_MAX_DOMAINS 25 /* in each list; dom0 takes an active place */
#define OP_XENOPROF_MAX_COUNTERS 8

/* The operations without arguments. */
enum op_xenoprof_step {
	OP_XENOPROF_RESET_ACTIVE_LIST,
	OP_XENOPROF_RESET_PASSIVE_LIST,
	OP_XENOPROF_RESERVE_COUNTERS,
	OP_XENOPROF_SETUP_EVENTS,
	OP_XENOPROF_ENABLE_VIRQ,
	OP_XENOPROF_START,
	OP_XENOPROF_STOP,
	OP_XENOPROF_DISABLE_VIRQ,
	OP_XENOPROF_RELEASE_COUNTERS,
	OP_XENOPROF_SHUTDOWN,
	/* Changes nothing. EPERM: xenoprof is free; ENOSYS: it is absent; 0: someone has it. */
	OP_XENOPROF_PROBE,
};

struct op_xenoprof_cpu {
	char type[64];
	unsigned nr_counters;
};

/* Where a domain's rings are, one for each vCPU. */
struct op_ring_area {
	uint64_t address;
	uint32_t nr_rings, ring_size;
};

struct op_xenoprof;

op_must_check struct op_error *op_xenoprof_connect(struct op_xenoprof **ret);
void op_xenoprof_disconnect(struct op_xenoprof *xen);
OP_DEFINE_CLEANUP(struct op_xenoprof, op_xenoprof_disconnect)

int op_xenoprof_step(struct op_xenoprof *xen, enum op_xenoprof_step step);
int op_xenoprof_init(struct op_xenoprof *xen, struct op_xenoprof_cpu *ret);
int op_xenoprof_get_buffer(struct op_xenoprof *xen, struct op_ring_area *ret);
int op_xenoprof_set_active(struct op_xenoprof *xen, uint32_t domain);
int op_xenoprof_set_passive(struct op_xenoprof *xen, uint32_t domain, struct op_ring_area *ret);
/* A NULL @event turns the counter off. */
int op_xenoprof_set_counter(struct op_xenoprof *xen, unsigned counter, const struct op_event *event,
			    const struct op_counter_code *code);
int op_xenoprof_set_backtrace(struct op_xenoprof *xen, unsigned depth);

int op_xenoprof_map(struct op_xenoprof *xen, const struct op_ring_area *area, void **ret);
void op_xenoprof_unmap(struct op_xenoprof *xen, const struct op_ring_area *area, void *mapping);
