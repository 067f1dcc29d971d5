// SPDX-License-Identifier: GPL-3.0-or-later
/* The machines of a recording: the one that the recorder runs in, and the announced guests. */
#pragma once

#include "daemon/machine/machine.h"

struct op_machines {
	OP_VEC(struct op_machine *) all;    /* our own first */
	struct op_map by_id;		    /* our own too, once a record has given it an id */
	const struct op_kernel *hypervisor; /* borrowed; may be NULL */
};

/* Fills the zeroed @machines, and takes @own even if it fails for want of memory. */
op_must_check bool op_machines_init(struct op_machines *machines, struct op_machine *own);
void op_machines_free(struct op_machines *machines);

/* Records that name no domain, such as those of tasks, are about this one. */
static inline struct op_machine *op_machines_own(const struct op_machines *machines)
{
	return machines->all.items[0];
}

/* NULL if @id was not announced. */
static inline struct op_machine *op_machines_find(const struct op_machines *machines, uint32_t id)
{
	return id == OP_LOCAL_DOMAIN ? op_machines_own(machines) : op_map_get(&machines->by_id, id);
}

/* The machine that @domain describes, added if it is new. NULL when out of memory. */
struct op_machine *op_machines_admit(struct op_machines *machines, const struct op_domain *domain);
/* Frees a guest's machine. */
void op_machines_remove(struct op_machines *machines, struct op_machine *guest);

void op_machines_set_hypervisor(struct op_machines *machines,
				const struct op_raw_hypervisor *hypervisor);

/* While sampling is on, settling keeps short what it reads for the users' names. */
static inline void op_machines_set_sampling(struct op_machines *machines, bool on)
{
	op_machines_own(machines)->shares.is_sampling = on;
}

/* op_machine_settle() for each. */
op_must_check struct op_error *op_machines_settle(struct op_machines *machines,
						  struct op_slice *slice);
/* For when sampling has stopped, so that no record will keep the tasks true. */
void op_machines_forget_tasks(struct op_machines *machines);
