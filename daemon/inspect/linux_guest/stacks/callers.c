// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/stacks/callers.h"

#include "daemon/x86/calls.h"
#include "libutil/text.h"

#define MAX_SITES 65536

/* Stands for the target of an indirect call, which could be any function. */
static const struct op_symbol anywhere;

static const struct op_symbol *function_at(const struct op_kernel *kernel, uint64_t address)
{
	return op_symtab_find(kernel->symbols, address - kernel->base);
}

bool op_is_indirect_thunk(const struct op_symbol *function)
{
	return strstr(function->name, "_indirect_");
}

static const struct op_symbol *decode_target(const struct op_guest_space *space,
					     const struct op_kernel *kernel,
					     uint64_t return_address)
{
	uint8_t code[OP_X86_LONGEST_CALL];

	if (op_guest_read(space, return_address - sizeof(code), code, sizeof(code)) < sizeof(code))
		return NULL;

	struct op_x86_call call = op_x86_call_before(code);
	const struct op_symbol *target =
		call.may_be_direct ? function_at(kernel, return_address + call.distance) : NULL;

	if (target)
		return op_is_indirect_thunk(target) ? &anywhere : target;
	return call.may_be_indirect ? &anywhere : NULL;
}

bool op_is_part_of(const struct op_symbol *part, const struct op_symbol *whole)
{
	struct op_span name = op_span_of(part->name);

	return part == whole || (op_span_eat(&name, whole->name) && op_span_eat(&name, ".cold"));
}

size_t op_callers_check(struct op_call_sites *sites, const struct op_guest_space *space,
			const struct op_kernel *kernel, const uint64_t *chain, size_t depth)
{
	const struct op_symbol *callee = function_at(kernel, chain[0]);
	size_t kept = 1;

	if (sites->targets.entries.count >= MAX_SITES)
		op_call_sites_free(sites);
	for (; callee && kept < depth; kept++) {
		const struct op_symbol *caller = function_at(kernel, chain[kept] - 1);
		const struct op_symbol *target = op_map_get(&sites->targets, chain[kept]);

		if (caller && !target) {
			target = decode_target(space, kernel, chain[kept]);
			if (target && !op_map_put(&sites->targets, chain[kept], (void *)target))
				break;
		}
		if (!target || (target != &anywhere && !op_is_part_of(callee, target)))
			break;
		callee = caller;
	}
	return kept;
}

void op_call_sites_free(struct op_call_sites *sites)
{
	op_map_free(&sites->targets);
}
