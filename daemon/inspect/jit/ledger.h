// SPDX-License-Identifier: GPL-3.0-or-later
/* The names that written slices have for one runtime's code, for as long as they may change. */
#pragma once

#include "daemon/inspect/jit/runtime.h"

struct op_jit_entry {
	struct op_jit_question question;
	uint64_t name;		    /* by op_code_name_hash() */
	uint64_t first_ns, last_ns; /* the starts of the slices */
};

/* A zeroed ledger is empty. All that return bool give false when out of memory. */
struct op_jit_ledger {
	OP_VEC(struct op_jit_entry) entries;
	struct op_index latest;	    /* of each address and name */
	uint64_t first_ns, last_ns; /* the starts of all slices that had the runtime's code */
	uint64_t reason;	    /* the hash of what the first gives for its missing names */
};

void op_jit_ledger_free(struct op_jit_ledger *ledger);

/*
 * Takes an @entry for one slice. The user's share of OP_POOL_JIT_LEDGERS pays if the ledger grows.
 * Without @may_grow, the entry counts only if there is one like it.
 */
op_must_check bool op_jit_ledger_add(struct op_jit_ledger *ledger, struct op_jit_runtime *runtime,
				     const struct op_jit_entry *entry, bool may_grow);

/* Adds to @out what @runtime now tells otherwise, and forgets the entries that are final. */
op_must_check bool op_jit_ledger_revise(struct op_jit_ledger *ledger,
					struct op_jit_runtime *runtime, struct op_late_names *out);
