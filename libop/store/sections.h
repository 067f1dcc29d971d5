// SPDX-License-Identifier: GPL-3.0-or-later
/* What the encoder and the decoder of slices share. doc/store-format.md gives the layout. */
#pragma once

#include <stddef.h>

#include "libop/store/slice.h"

/* Sections come in this order, since each refers only to earlier ones. */
enum op_section {
	OP_SECTION_SETUP = 1,
	OP_SECTION_EVENTS = 2,
	OP_SECTION_DOMAINS = 3,
	OP_SECTION_NOTES = 4,
	OP_SECTION_STRINGS = 5,
	OP_SECTION_IMAGES = 6,
	OP_SECTION_SYMBOLS = 7,
	OP_SECTION_FRAMES = 8,
	OP_SECTION_STACKS = 9,
	OP_SECTION_SAMPLES = 10,
	OP_SECTION_COVERAGE = 11, /* a slice may end before it */
	OP_SECTION_LAST = OP_SECTION_COVERAGE
};

/* Among a sample's stored flags. Its stored mode is then 0, which every release can read. */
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
