// SPDX-License-Identifier: GPL-3.0-or-later
/* Follows all domains from one listing to the next: which are the same, and how long they ran. */
#pragma once

#include "daemon/vmm/vmm.h"

#define OP_LISTED_NAME_SIZE 128

struct op_listed_domain {
	struct op_domain_state state;	/* with the highest CPU time that it has shown */
	uint64_t serial;		/* no other domain gets it, even one with the same id */
	uint64_t ran_ns;		/* CPU time while counting was on; the caller takes it */
	bool considered;		/* for the caller: it has decided whether to follow it */
	char name[OP_LISTED_NAME_SIZE]; /* for the caller too; "" until it is known */
};

/* A zeroed one is empty. */
struct op_domain_table {
	OP_VEC(struct op_listed_domain) entries; /* by id */
	uint64_t listed_ns, last_serial;
};

/*
 * Takes a new listing, made at @now_ns and ordered by id. With @counting, adds the CPU time since
 * the listing before, and all that of a new domain. False when out of memory.
 */
op_must_check bool op_domain_table_update(struct op_domain_table *table,
					  const op_domain_states *states, uint64_t now_ns,
					  bool counting);

/* NULL if @id was not in the last listing. Valid until the next update. */
struct op_listed_domain *op_domain_table_find(const struct op_domain_table *table, uint32_t id);

void op_domain_table_free(struct op_domain_table *table);
