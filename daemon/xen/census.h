// SPDX-License-Identifier: GPL-3.0-or-later
/* Follows all domains from one listing to the next: which are the same, and how long they ran. */
#pragma once

#include "daemon/xen/hypervisor.h"

struct op_census_entry {
	struct op_domain_state state; /* with the highest CPU time that it has shown */
	uint64_t serial;	      /* no other domain gets it, even one with the same id */
	uint64_t ran_ns;	      /* CPU time while counting was on; the user takes it */
	bool considered;	      /* for the user to set */
};

/* A zeroed one is empty. */
struct op_census {
	OP_VEC(struct op_census_entry) entries; /* by id */
	uint64_t listed_ns, last_serial;
};

/*
 * Takes a new listing, made at @now_ns and ordered by id. With @counting, adds the CPU time since
 * the listing before, and all that of a new domain. False when out of memory.
 */
op_must_check bool op_census_update(struct op_census *census, const op_domain_states *states,
				    uint64_t now_ns, bool counting);

/* NULL if @id was not in the last listing. Valid until the next update. */
struct op_census_entry *op_census_find(const struct op_census *census, uint32_t id);

void op_census_free(struct op_census *census);
