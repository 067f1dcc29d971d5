// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The waits of one thread that have yet to become samples. Alike ones are added up, so the work of
 * attributing them does not grow with the rate of switches.
 *
 * Waits are alike if they have one place, state and CPU, and lengths within one power of two, or
 * both short. Those that lack a copy of their stack are shared among the alike ones that have one,
 * in proportion to their time. So all time is counted, and only the callers of some waits are an
 * estimate.
 */
#pragma once

#include "daemon/source/waits/stop.h"

/* One wait, a part of one, or the sum of several. */
struct op_wait {
	struct op_stop *stop;
	uint32_t cpu;
	bool is_runnable;
	uint64_t since_ns, until_ns;
	uint32_t count; /* 0 for a part that goes on from an earlier one */
	uint64_t weight;

	/* The ledger's. */
	uint64_t kind;	      /* equal for alike waits */
	uint64_t shortest_ns; /* of those in a sum */
};

typedef OP_VEC(struct op_wait) op_wait_list;

/* A zeroed one is empty. */
struct op_wait_ledger {
	op_wait_list copied; /* each has a copy of its own stack */
	op_wait_list sums;   /* one for each kind */
};

/* Shares the stop of @wait, which has lasted for @length_ns in all. False when out of memory. */
op_must_check bool op_wait_ledger_add(struct op_wait_ledger *ledger, struct op_wait wait,
				      uint64_t length_ns);
bool op_wait_ledger_is_full(const struct op_wait_ledger *ledger);
uint64_t op_wait_ledger_blocked_ns(const struct op_wait_ledger *ledger);

typedef struct op_error *op_wait_visitor(void *arg, const struct op_wait *wait);

/* Takes the waits out. Without @all, a sum that may yet get its callers from a later wait stays. */
op_must_check struct op_error *op_wait_ledger_drain(struct op_wait_ledger *ledger, bool all,
						    op_wait_visitor *visit, void *arg);
void op_wait_ledger_free(struct op_wait_ledger *ledger);
