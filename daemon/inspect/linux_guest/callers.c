// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/callers.h"

#include "libutil/cursor.h"

#define MAX_SITES 65536
#define LONGEST_CALL 7
#define DIRECT_CALL 0xe8
#define INDIRECT_CALL 0xff

/* Stands for the target of an indirect call, which could be any function. */
static const struct op_symbol anywhere;

static const struct op_symbol *function_at(const struct op_kernel *kernel, uint64_t address)
{
	return op_symtab_find(kernel->symbols, address - kernel->base);
}

static bool ends_in_indirect_call(struct op_cursor code)
{
	/* Patching a retpoline into a plain call pads it, so the call can begin anywhere here. */
	for (uint8_t byte = op_cursor_u8(&code); code.left;) {
		uint8_t opcode = byte;

		byte = op_cursor_u8(&code);
		if (opcode == INDIRECT_CALL && (byte >> 3 & 7) == 2)
			return true;
	}
	return false;
}

static const struct op_symbol *decode_target(const struct op_guest_space *space,
					     const struct op_kernel *kernel,
					     uint64_t return_address)
{
	uint8_t bytes[LONGEST_CALL];
	struct op_cursor code = op_cursor_of(
		bytes, op_guest_read(space, return_address - sizeof(bytes), bytes, sizeof(bytes)));
	struct op_cursor direct = op_cursor_at(code, sizeof(bytes) - 5);

	if (code.left < sizeof(bytes))
		return NULL;
	if (op_cursor_u8(&direct) == DIRECT_CALL) {
		const struct op_symbol *target =
			function_at(kernel, return_address + (int32_t)op_cursor_u32(&direct));

		if (target)
			return strstr(target->name, "_indirect_") ? &anywhere : target;
	}
	return ends_in_indirect_call(code) ? &anywhere : NULL;
}

/* The compiler moves a function's unlikely parts to NAME.cold, which is entered by a jump. */
static bool is_part_of(const struct op_symbol *part, const struct op_symbol *whole)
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
		if (!target || (target != &anywhere && !is_part_of(callee, target)))
			break;
		callee = caller;
	}
	return kept;
}

void op_call_sites_free(struct op_call_sites *sites)
{
	op_map_free(&sites->targets);
}
