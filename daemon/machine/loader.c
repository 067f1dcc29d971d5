// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/loader.h"

static bool has_role(const struct op_region *region, enum op_binary_role role)
{
	return region->binary && region->binary->outline.role == role;
}

bool op_loader_is_starting(struct op_machine *machine, struct op_process *process, bool *ret)
{
	*ret = false;
	if (!process->has_one_file)
		return true;
	if (!op_machine_examine(machine, process, process->program))
		return false;
	*ret = has_role(process->program, OP_ROLE_LIBRARY);
	return true;
}

/* The program that was mapped first. /proc tells no order, so there it must be the only one. */
struct choice {
	struct op_region *first;
	bool is_tied;
};

static bool choose_from(struct op_machine *machine, struct op_process *process,
			const struct op_space *space, struct choice *choice)
{
	for (size_t i = 0; space && i < space->mappings.count; i++) {
		struct op_region *region = space->mappings.items[i].region;

		if (region->kind != OP_IMAGE_FILE)
			continue;
		if (!op_machine_find_binary(machine, process, region))
			return false;
		if (!has_role(region, OP_ROLE_PROGRAM))
			continue;
		if (!choice->first || region->mapped_ns < choice->first->mapped_ns)
			*choice = (struct choice){ region, false };
		else if (region->mapped_ns == choice->first->mapped_ns)
			choice->is_tied |= region->inode != choice->first->inode;
	}
	return true;
}

bool op_loader_find_program(struct op_machine *machine, struct op_process *process)
{
	struct choice choice = { 0 };

	if (!op_machine_examine(machine, process, process->program))
		return false;
	if (!has_role(process->program, OP_ROLE_LIBRARY))
		return true;
	if (!choose_from(machine, process, process->space, &choice) ||
	    !choose_from(machine, process, process->covered, &choice))
		return false;
	if (choice.first && !choice.is_tied)
		op_process_set_program(process, choice.first);
	return true;
}
