// SPDX-License-Identifier: GPL-3.0-or-later
/* Sums of what became of samples. */
#pragma once

#include "libop/store/terms.h"

bool op_outcome_is_loss(enum op_outcome outcome);
bool op_outcome_is_discard(enum op_outcome outcome);

uint64_t op_tally_lost(const struct op_tally *tally);
uint64_t op_tally_discarded(const struct op_tally *tally);
/* Stored, lost and discarded together, which should be all that were taken. */
uint64_t op_tally_settled(const struct op_tally *tally);
void op_tally_add(struct op_tally *sum, const struct op_tally *part);
void op_looks_add(struct op_looks *sum, const struct op_looks *part);

/* These concern all of a domain's fields that add up over time. */
void op_domain_add_sums(struct op_domain *sum, const struct op_domain *part);
void op_domain_clear_sums(struct op_domain *domain);

/* Over every domain and source. */
struct op_tally op_slice_tally(const struct op_slice *slice);
/* The same without the sources that trace, whose counts are of another order. */
struct op_tally op_slice_sampled_tally(const struct op_slice *slice);
