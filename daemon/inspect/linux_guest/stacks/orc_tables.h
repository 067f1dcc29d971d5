// SPDX-License-Identifier: GPL-3.0-or-later
/* Looks up rules in the ORC tables of a guest's kernel and modules, which stay in its memory. */
#pragma once

#include "daemon/inspect/linux_guest/memory/view.h"
#include "daemon/unwind/orc.h"

/* The first ten steps of a search, after which the rest of it stays within about a page. */
#define OP_ORC_MILESTONES 1024

struct op_orc_numbering;

/* A zeroed one has read nothing yet. */
struct op_orc_tables {
	const struct op_orc_numbering *numbering;
	uint64_t known_function; /* by whose rule the numbering is recognised */
	bool has_looked_for_function;
	uint64_t milestones[OP_ORC_MILESTONES];
};

static inline bool op_linux_has_orc(const struct op_linux_view *view)
{
	return view->layout->symbols[OP_SYMBOL_ORCS_START];
}

/*
 * The rule for @address in the struct module at @module, or in the kernel itself if that is 0.
 * There is none if the tables are of a kind that we do not know.
 */
struct op_orc_rule op_orc_tables_find(struct op_orc_tables *tables,
				      const struct op_linux_view *view, uint64_t module,
				      uint64_t address);
