// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/vdso.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "libop/image/jump.h"
#include "libutil/arena.h"
#include "libutil/vec.h"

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

/* Whether the functions of this CIE have their bounds in the form that compilers use on x86. */
static bool has_usual_encoding(const struct op_object *vdso, Elf_Data *data, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;

	return !dwarf_next_cfi(vdso->header.e_ident, data, true, offset, &offset, &entry) &&
	       dwarf_cfi_cie_p(&entry) && !strcmp(entry.cie.augmentation, "zR") &&
	       entry.cie.augmentation_data_size == 1 &&
	       entry.cie.augmentation_data[0] == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

/* By .eh_frame; 0 if no function starts at @address. */
static uint64_t function_size(const struct op_object *vdso, uint64_t address)
{
	struct op_section section;
	Dwarf_CFI_Entry entry;
	Elf_Data *data;

	if (!op_section_by_name(vdso, ".eh_frame", &section) ||
	    !(data = op_section_table(&section)))
		return 0;
	for (Dwarf_Off at = 0;
	     !dwarf_next_cfi(vdso->header.e_ident, data, true, at, &at, &entry);) {
		if (dwarf_cfi_cie_p(&entry))
			continue;

		const uint8_t *fields = entry.fde.start;
		struct op_cursor bounds = op_cursor_of(fields, entry.fde.end - fields);
		uint64_t here = section.header.sh_addr + (fields - (const uint8_t *)data->d_buf);

		if (here + (int32_t)op_cursor_u32(&bounds) == address &&
		    has_usual_encoding(vdso, data, entry.fde.CIE_pointer))
			return op_cursor_u32(&bounds);
	}
	return 0;
}

struct op_error *op_vdso_visit_targets(const struct op_object *vdso, op_symbol_visitor *visit,
				       void *arg)
{
	op_cleanup(jumps_free) struct jumps jumps = { .vdso = vdso };

	if (vdso->header.e_machine != EM_X86_64 && vdso->header.e_machine != EM_386)
		return NULL;
	OP_TRY(op_symbols_visit(vdso, OP_TABLE_DYNSYM, note_jump, &jumps));
	op_vec_each(jump, &jumps.list) {
		struct op_code_symbol target = { .name = jump->name,
						 .start = jump->to,
						 .size = function_size(vdso, jump->to),
						 .binding = OP_BIND_LOCAL };

		if (target.size && !shares_target(&jumps, jump))
			OP_TRY(visit(arg, &target));
	}
	return NULL;
}
