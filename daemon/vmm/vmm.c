// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/vmm.h"

static int compare_id(const void *id, const void *state)
{
	return OP_COMPARE(*(const uint32_t *)id, ((const struct op_domain_state *)state)->id);
}

const struct op_domain_state *op_domain_states_find(const op_domain_states *states, uint32_t id)
{
	return states->count ? bsearch(&id, states->items, states->count, sizeof(*states->items),
				       compare_id)
			     : NULL;
}

void op_facts_list_free(op_facts_list *list)
{
	op_vec_each(facts, list) {
		free(facts->name);
		free(facts->start_time);
		free(facts->served_name);
	}
	op_vec_free(list);
}

struct op_guest_ref op_guest_ref_of(struct op_vmm *vmm, const struct op_domain_state *state)
{
	return (struct op_guest_ref){ vmm, state->id, state->type,
				      vmm->ops->is_32_bit_only(vmm, state) };
}

static size_t read_frames(void *arg, const uint64_t *frames, size_t count, void *pages)
{
	const struct op_guest_ref *guest = arg;

	return guest->vmm->ops->read_pages(guest, frames, count, pages);
}

struct op_guest_space op_guest_space(const struct op_guest_ref *guest,
				     const struct op_vcpu_registers *registers)
{
	return (struct op_guest_space){ { read_frames, (void *)guest }, registers->page_root };
}

const char *op_domain_type_name(enum op_domain_type type)
{
	if (type == OP_DOMAIN_PV)
		return "PV";
	return type == OP_DOMAIN_PVH ? "PVH" : "HVM";
}
