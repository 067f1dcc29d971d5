// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The arithmetic of the timer source. A vCPU earns one sample for each period of CPU time that the
 * VMM accounts to it, as a CPU does under perf's timer, so shares are comparable across domains
 * however often it is looked at. The samples go to the place where it is next caught at work.
 */
#pragma once

#include "daemon/vmm/vmm.h"

/* A reading of registers waits for a vCPU to pause, under a lock that the tool stack needs too. */
#define OP_MAX_READS_PER_SECOND 20000

struct op_credit {
	uint64_t cpu_ns;  /* the highest that the VMM's account has been */
	uint64_t owed_ns; /* CPU time not yet handed over as samples */
	bool known;	  /* it has been looked at before */
};

/*
 * Takes a new look at a vCPU, @look_ns after the last, and tells whether to read its registers.
 * Sets @ret_missed to the samples that it has owed for too long to charge them to any one place.
 */
bool op_credit_look(struct op_credit *credit, const struct op_vcpu_state *state, uint64_t period_ns,
		    uint64_t look_ns, uint64_t *ret_missed);

/* Takes the whole samples that are owed. */
uint32_t op_credit_take(struct op_credit *credit, uint64_t period_ns);

/* The samples that are lost if sampling ends now. */
uint64_t op_credit_forfeit(const struct op_credit *credit, uint64_t period_ns, uint64_t look_ns);

/* The mean time to the next look, after one that made @reads readings in @busy_ns. */
uint64_t op_look_delay(uint64_t period_ns, unsigned reads, uint64_t busy_ns);
