// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/tally.h"

enum category {
	OTHER,
	LOSS,
	DISCARD
};

static const struct {
	enum category category;
	const char *name, *advice;
} outcomes[OP_NR_OUTCOMES] = {
	[OP_TAKEN] = { OTHER, "taken", NULL },
	[OP_STORED] = { OTHER, "stored", NULL },
	[OP_LOST_OVERFLOW] = { LOSS, "buffer overflow",
			       "raise the event's count, or with perf the --cpu-buffer-size" },
	[OP_LOST_MALFORMED] = { LOSS, "malformed record",
				"see the log, and report it if it recurs" },
	[OP_LOST_UNREADABLE] = { LOSS, "vCPU not caught at work",
				 "give dom0 a physical CPU that the guest does not use" },
	[OP_LOST_WRITE] = { LOSS, "write error",
			    "make room in the session directory, or lower --max-size" },
	[OP_DISCARDED_IDLE] = { DISCARD, "idle", NULL },
	[OP_DISCARDED_FILTER] = { DISCARD, "filtered out", NULL },
	[OP_DISCARDED_COUNTER] = { DISCARD, "unused counter", NULL },
	[OP_DISCARDED_FOREIGN] = { DISCARD, "unidentified guest", NULL },
	[OP_THROTTLED] = { OTHER, "throttled",
			   "raise the event's count, or the sysctl "
			   "kernel.perf_event_max_sample_rate" },
	[OP_MISSED_RECORDS] = { OTHER, "missed task records", "raise --cpu-buffer-size" },
};

const char *op_source_name(enum op_source_kind source)
{
	static const char *const names[OP_NR_SOURCES] = {
		[OP_SOURCE_PERF] = "perf",
		[OP_SOURCE_XENOPROF] = "xenoprof",
		[OP_SOURCE_XEN_TIMER] = "xen-timer",
		[OP_SOURCE_OPROFILE] = "oprofile",
	};

	return names[source];
}

const char *op_outcome_name(enum op_outcome outcome)
{
	return outcomes[outcome].name;
}

const char *op_outcome_advice(enum op_outcome outcome)
{
	return outcomes[outcome].advice;
}

bool op_outcome_is_loss(enum op_outcome outcome)
{
	return outcomes[outcome].category == LOSS;
}

bool op_outcome_is_discard(enum op_outcome outcome)
{
	return outcomes[outcome].category == DISCARD;
}

static uint64_t sum_of(const struct op_tally *tally, enum category category)
{
	uint64_t sum = 0;

	for (int i = 0; i < OP_NR_OUTCOMES; i++)
		if (outcomes[i].category == category)
			sum += tally->of[i];
	return sum;
}

uint64_t op_tally_lost(const struct op_tally *tally)
{
	return sum_of(tally, LOSS);
}

uint64_t op_tally_discarded(const struct op_tally *tally)
{
	return sum_of(tally, DISCARD);
}

void op_tally_add(struct op_tally *sum, const struct op_tally *part)
{
	for (int i = 0; i < OP_NR_OUTCOMES; i++)
		sum->of[i] += part->of[i];
}

void op_looks_add(struct op_looks *sum, const struct op_looks *part)
{
	sum->count += part->count;
	sum->samples += part->samples;
	sum->squares += part->squares;
	sum->largest = OP_MAX(sum->largest, part->largest);
}

void op_domain_add_sums(struct op_domain *sum, const struct op_domain *part)
{
	sum->cpu_ns += part->cpu_ns;
	sum->kernel_cpu_ns += part->kernel_cpu_ns;
	sum->paused_ns += part->paused_ns;
	op_looks_add(&sum->looks, &part->looks);
	for (int source = 0; source < OP_NR_SOURCES; source++)
		op_tally_add(&sum->tally[source], &part->tally[source]);
}

void op_domain_clear_sums(struct op_domain *domain)
{
	domain->cpu_ns = domain->kernel_cpu_ns = domain->paused_ns = 0;
	domain->looks = (struct op_looks){ 0 };
	memset(domain->tally, 0, sizeof(domain->tally));
}

struct op_tally op_slice_tally(const struct op_slice *slice)
{
	struct op_tally sum = { 0 };

	op_vec_each(domain, &slice->domains)
		for (int source = 0; source < OP_NR_SOURCES; source++)
			op_tally_add(&sum, &domain->tally[source]);
	return sum;
}
