// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/vcpu_timer/credit.h"

#include "libutil/clock.h"

/*
 * A vCPU that works in bursts is caught in proportion to its work, so what it owes is distributed
 * about exponentially, with a mean of one look's worth. Owing this many times that is no chance:
 * it always finishes before the sampler gets a CPU.
 */
#define MAX_LOOKS_OWED 16

/* Up to this many are the unfinished period that any sampler leaves at its end. */
#define USUAL_LOOKS_OWED 8

/* The sampler takes at most one part in this many of one of the host's CPUs. */
#define DUTY_DIVISOR 5

bool op_credit_look(struct op_credit *credit, const struct op_vcpu_state *state, uint64_t period_ns,
		    uint64_t look_ns, uint64_t *ret_missed)
{
	uint64_t gained_ns = op_cpu_time_gain(&credit->cpu_ns, state->cpu_ns);
	uint64_t ran_ns = credit->known ? gained_ns : 0;
	uint64_t most_ns = MAX_LOOKS_OWED * OP_MAX(period_ns, look_ns);

	credit->known = true;
	credit->owed_ns += ran_ns;
	*ret_missed = credit->owed_ns > most_ns ? (credit->owed_ns - most_ns) / period_ns : 0;
	credit->owed_ns -= *ret_missed * period_ns;

	/*
	 * One that waits for a CPU but ran since the last look was preempted at work, often by the
	 * sampler itself. One that only waited has earned nothing.
	 */
	return credit->owed_ns >= period_ns && !state->blocked && (state->running || ran_ns);
}

uint32_t op_credit_take(struct op_credit *credit, uint64_t period_ns)
{
	uint64_t count = OP_MIN(credit->owed_ns / period_ns, UINT32_MAX);

	credit->owed_ns -= count * period_ns;
	return count;
}

uint64_t op_credit_forfeit(const struct op_credit *credit, uint64_t period_ns, uint64_t look_ns)
{
	return credit->owed_ns > USUAL_LOOKS_OWED * OP_MAX(period_ns, look_ns)
		       ? credit->owed_ns / period_ns
		       : 0;
}

uint64_t op_look_delay(uint64_t period_ns, unsigned reads, uint64_t busy_ns)
{
	uint64_t cycle_ns = OP_MAX(period_ns, reads * (OP_NS_PER_S / OP_MAX_READS_PER_SECOND));

	return OP_MAX(cycle_ns, DUTY_DIVISOR * busy_ns) - busy_ns;
}
