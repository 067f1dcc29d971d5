// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/tally.h"

bool op_outcome_is_loss(enum op_outcome outcome)
{
	return op_outcome_class(outcome) == OP_CLASS_LOST;
}

bool op_outcome_is_discard(enum op_outcome outcome)
{
	return op_outcome_class(outcome) == OP_CLASS_DISCARDED;
}

static uint64_t sum_of(const struct op_tally *tally, enum op_outcome_class class_id)
{
	uint64_t sum = 0;

	for (int i = 0; i < OP_NR_OUTCOMES; i++)
		if (tally->of[i] && op_outcome_class(i) == class_id)
			sum += tally->of[i];
	return sum;
}

uint64_t op_tally_lost(const struct op_tally *tally)
{
	return sum_of(tally, OP_CLASS_LOST);
}

uint64_t op_tally_discarded(const struct op_tally *tally)
{
	return sum_of(tally, OP_CLASS_DISCARDED);
}

uint64_t op_tally_settled(const struct op_tally *tally)
{
	return tally->of[OP_STORED] + op_tally_lost(tally) + op_tally_discarded(tally);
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
	for (int i = 0; i < OP_NR_ACCOUNT_PARTS; i++)
		sum->account[i] += part->account[i];
	sum->paused_ns += part->paused_ns;
	op_looks_add(&sum->looks, &part->looks);
	for (int source = 0; source < OP_NR_SOURCES; source++)
		op_tally_add(&sum->tally[source], &part->tally[source]);
}

void op_domain_clear_sums(struct op_domain *domain)
{
	domain->cpu_ns = domain->kernel_cpu_ns = domain->paused_ns = 0;
	memset(domain->account, 0, sizeof(domain->account));
	domain->looks = (struct op_looks){ 0 };
	memset(domain->tally, 0, sizeof(domain->tally));
}

static struct op_tally sum_of_sources(const struct op_slice *slice, bool with_traced)
{
	struct op_tally sum = { 0 };

	op_vec_each(domain, &slice->domains)
		for (int source = 0; source < OP_NR_SOURCES; source++)
			if (with_traced || op_source_class(source) != OP_CLASS_TRACED)
				op_tally_add(&sum, &domain->tally[source]);
	return sum;
}

struct op_tally op_slice_tally(const struct op_slice *slice)
{
	return sum_of_sources(slice, true);
}

struct op_tally op_slice_sampled_tally(const struct op_slice *slice)
{
	return sum_of_sources(slice, false);
}
