// SPDX-License-Identifier: GPL-3.0-or-later
/* The source lines that stand between the instructions of an assembly listing. */
#pragma once

#include "libutil/map.h"
#include "pp/annotate/listing.h"
#include "pp/symbols/positions.h"

/* Set @listing and @root, and zero the rest. */
struct op_interleaver {
	const struct op_listing *listing;
	const struct op_guest_root *root; /* the one that the DWARF came from, or NULL */
	struct op_map files;		  /* by interned path */
	struct op_position last;
};

/* Begins a function, as if no line had been shown. */
void op_interleaver_restart(struct op_interleaver *interleaver);

/* Appends what goes before an instruction that was compiled from @position. */
op_must_check struct op_error *op_interleave(struct op_interleaver *interleaver,
					     struct op_position position, struct op_buffer *out);
void op_interleaver_free(struct op_interleaver *interleaver);
