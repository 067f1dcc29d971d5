// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Names anonymous code by what JIT compilers write. A frame is named three times over: as it is
 * sampled, which keeps apart the functions that an address holds in turn; again when its slice is
 * settled; and after the slice is written, whenever the runtime has more to say.
 */
#pragma once

#include "daemon/machine/inspector.h"
#include "daemon/machine/shares.h"
#include "libop/store/late_names.h"

/* All that return bool give false when out of memory. */
struct op_jit_namer;

/* Borrows @shares. NULL when out of memory. */
struct op_jit_namer *op_jit_namer_new(struct op_shares *shares);
/* Accepts NULL. */
void op_jit_namer_free(struct op_jit_namer *namer);

/* Sets the symbol of @frame, which is anonymous code in @slice. Only settling makes it final. */
op_must_check bool op_jit_namer_name(struct op_jit_namer *namer, const struct op_code_site *site,
				     struct op_slice *slice, struct op_frame *frame);

/* Gives each of those frames its name or none, and their images the reason. More may follow. */
op_must_check bool op_jit_namer_settle(struct op_jit_namer *namer, struct op_slice *slice);

/* Adds to @out what has been learned of the slices before this one. */
op_must_check bool op_jit_namer_revise(struct op_jit_namer *namer, struct op_late_names *out);

/* Those slices are out of reach from now on, and so is this one. */
void op_jit_namer_forget(struct op_jit_namer *namer);

/* Starts a slice, and lets go of the processes that have nothing more to say. */
void op_jit_namer_sweep(struct op_jit_namer *namer);
