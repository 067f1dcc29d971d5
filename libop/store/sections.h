// SPDX-License-Identifier: GPL-3.0-or-later
/* What the encoder and the decoder of slices share. doc/store-format.md gives the layout. */
#pragma once

#include <stddef.h>

#include "libop/store/slice.h"

/* Sections come in this order, since each refers only to earlier ones. */
enum op_section {
	OP_SECTION_TERMS = 0, /* format 2 begins with it, and format 1 with the next */
	OP_SECTION_SETUP = 1,
	OP_SECTION_EVENTS = 2,
	OP_SECTION_DOMAINS = 3,
	OP_SECTION_NOTES = 4,
	OP_SECTION_STRINGS = 5,
	OP_SECTION_IMAGES = 6,
	OP_SECTION_SYMBOLS = 7,
	OP_SECTION_FRAMES = 8,
	OP_SECTION_STACKS = 9,
	OP_SECTION_OLD_SAMPLES = 10, /* only in format 1 */
	OP_SECTION_COVERAGE = 11,    /* format 1 ends with it, or before it */
	OP_SECTION_LABELS = 12,
	OP_SECTION_PROGRAMS = 13,
	OP_SECTION_CIRCUMSTANCES = 14,
	OP_SECTION_TOTALS = 15,
	OP_SECTION_THREADS = 16,
	OP_SECTION_SECONDS = 17,
	OP_SECTION_LAST = OP_SECTION_SECONDS
};

/* Among a sample's flags in format 1, whose stored mode is then 0. */
#define OP_STORED_MODE_UNKNOWN 16

enum {
	OP_EVENT_KERNEL = 1,
	OP_EVENT_USER = 2,
	OP_EVENT_GUIDE = 4
};

/* A stored difference folds its sign into bit 0, so that small ones of either sign are short. */
static inline uint64_t op_fold_sign(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t op_unfold_sign(uint64_t stored)
{
	return stored >> 1 ^ -(stored & 1);
}
