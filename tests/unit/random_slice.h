// SPDX-License-Identifier: GPL-3.0-or-later
/* Slices made from a seed, and a way to compare slices that ignores the order of their tables. */
#pragma once

#include "libop/store/slice.h"
#include "libutil/buffer.h"

/* Every field is exercised. It spans second @seed, and has up to @nr_samples entries. */
struct op_slice *random_slice(uint64_t seed, unsigned nr_samples);

#define RANDOM_FIRST_SECOND 1000

/*
 * Ten seconds long, from within that second on. Threads share its few stacks, every sample has its
 * time, and the tallies add up.
 */
struct op_slice *random_timed_slice(uint64_t seed, unsigned nr_ticks);

/* Equal for slices that say the same. */
uint64_t slice_digest(const struct op_slice *slice);

/* The part of that which adds up when slices are merged: the samples, with all that they refer to.
 */
uint64_t samples_digest(const struct op_slice *slice);
/* Of the ticks of one second. Those of all seconds add up to the samples'. */
uint64_t second_digest(const struct op_slice *slice, uint32_t second);
/* By the names of the sources and outcomes. It adds up as the tallies do. */
uint64_t tallies_digest(const struct op_slice *slice, const struct op_domain *domain);
