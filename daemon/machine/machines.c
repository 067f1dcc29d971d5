// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/machines.h"

bool op_machines_init(struct op_machines *machines, struct op_machine *own)
{
	if (op_vec_push(&machines->all, own))
		return true;
	op_machine_free(own);
	return false;
}

void op_machines_free(struct op_machines *machines)
{
	op_vec_each(machine, &machines->all)
		op_machine_free(*machine);
	op_vec_free(&machines->all);
	op_map_free(&machines->by_id);
}

static struct op_machine *add_guest(struct op_machines *machines, const struct op_domain *domain)
{
	op_cleanup(op_machine_freep) struct op_machine *guest = op_machine_new(domain);

	if (!guest || !op_vec_reserve(&machines->all, machines->all.count + 1) ||
	    !op_map_put(&machines->by_id, domain->id, guest))
		return NULL;
	guest->is_guest = guest->awaits_kernel = true;
	return machines->all.items[machines->all.count++] = op_steal(guest);
}

struct op_machine *op_machines_admit(struct op_machines *machines, const struct op_domain *domain)
{
	struct op_machine *own = op_machines_own(machines);

	if (domain->local)
		return op_map_put(&machines->by_id, domain->id, own) ? own : NULL;
	return op_map_get(&machines->by_id, domain->id) ?: add_guest(machines, domain);
}

void op_machines_remove(struct op_machines *machines, struct op_machine *guest)
{
	for (size_t i = 1; i < machines->all.count; i++) {
		if (machines->all.items[i] != guest)
			continue;
		op_vec_swap_remove(&machines->all, i);
		op_machine_free(op_map_remove(&machines->by_id, guest->domain.id));
		return;
	}
}

void op_machines_set_hypervisor(struct op_machines *machines,
				const struct op_raw_hypervisor *hypervisor)
{
	struct op_machine *own = op_machines_own(machines);

	machines->hypervisor = hypervisor->image;
	/* Not in a guest, which chooses its addresses and could put its time down to the host. */
	own->hypervisor_start = hypervisor->start;
	own->hypervisor_end = hypervisor->end;
	op_vec_each(machine, &machines->all)
		(*machine)->memos.hypervisor = (struct op_memo){ 0 };
}

struct op_error *op_machines_settle(struct op_machines *machines, struct op_slice *slice)
{
	op_vec_each(machine, &machines->all)
		OP_TRY(op_machine_settle(*machine, slice));
	return NULL;
}

void op_machines_forget_tasks(struct op_machines *machines)
{
	op_vec_each(machine, &machines->all)
		op_machine_forget_tasks(*machine);
}
