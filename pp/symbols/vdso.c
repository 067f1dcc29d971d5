// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/vdso.h"

#include "libop/image/jump.h"
#include "libutil/arena.h"
#include "libutil/vec.h"
#include "pp/symbols/unwind_ranges.h"

#define MAX_JUMPS 256

struct jump {
	const char *name;
	uint64_t from, to;
};

struct jumps {
	const struct op_object *vdso;
	OP_VEC(struct jump) list;
	struct op_arena arena;
};

static void jumps_free(struct jumps *jumps)
{
	op_vec_free(&jumps->list);
	op_arena_free(&jumps->arena);
}

static struct op_error *note_jump(void *arg, const struct op_code_symbol *symbol)
{
	struct jumps *jumps = arg;
	uint8_t bytes[OP_MAX_JUMP_SIZE];
	size_t size = op_object_read(jumps->vdso, symbol->start, bytes, sizeof(bytes));
	struct jump jump = { .from = symbol->start };

	if (!op_jump_target(op_cursor_of(bytes, size), jump.from, &jump.to) ||
	    jumps->list.count == MAX_JUMPS)
		return NULL;
	jump.name = op_arena_strdup(&jumps->arena, symbol->name);
	OP_TRY_ALLOC(jump.name && op_vec_push(&jumps->list, jump));
	return NULL;
}

static bool shares_target(const struct jumps *jumps, const struct jump *jump)
{
	op_vec_each(other, &jumps->list)
		if (other->to == jump->to && other->from != jump->from)
			return true;
	return false;
}

struct op_error *op_vdso_visit_targets(const struct op_object *vdso, op_symbol_visitor *visit,
				       void *arg)
{
	op_cleanup(jumps_free) struct jumps jumps = { .vdso = vdso };
	op_cleanup(op_unwind_ranges_free) struct op_unwind_ranges ranges = { 0 };

	if (vdso->header.e_machine != EM_X86_64 && vdso->header.e_machine != EM_386)
		return NULL;
	OP_TRY(op_symbols_visit(vdso, OP_TABLE_DYNSYM, note_jump, &jumps));
	OP_TRY(op_unwind_ranges_read(vdso, &ranges));
	op_vec_each(jump, &jumps.list) {
		const struct op_unwind_range *range = op_unwind_range_at(&ranges, jump->to);

		if (!range || range->start != jump->to)
			continue;

		struct op_code_symbol target = { .name = jump->name,
						 .start = range->start,
						 .size = range->size,
						 .binding = OP_BIND_LOCAL };

		if (!shares_target(&jumps, jump))
			OP_TRY(visit(arg, &target));
	}
	return NULL;
}
