// SPDX-License-Identifier: GPL-3.0-or-later
/* Only what compilers and linkers write is accepted, so that libdw cannot read it another way. */
#include "daemon/unwind/cfi_check.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "libutil/cursor.h"
#include "libutil/vec.h"

#define MAX_REGISTER 255
#define MAX_REMEMBERED 64
#define MAX_PROGRAM_SIZE (256 << 10)
#define MAX_PASSES 8 /* over the tables: entries may overlap, or be listed again and again */

struct checker {
	const unsigned char *ident;
	Elf_Data frames;
	uint64_t address; /* of @frames */
	uint64_t budget;  /* in bytes */

	/* The CIE that passed last. */
	Dwarf_Off cie;
	unsigned address_size;
	bool has_augmentation;
};

/* r a register, n a number, b a block, a an address, and a digit so many bytes. NULL if unknown. */
static const char *operands_of(uint8_t opcode)
{
	static const char *const operands[DW_CFA_advance_loc] = {
		[DW_CFA_nop] = "",
		[DW_CFA_set_loc] = "a",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "rn",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rr",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "rn",
		[DW_CFA_def_cfa_register] = "r",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "b",
		[DW_CFA_expression] = "rb",
		[DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_def_cfa_sf] = "rn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_offset] = "rn",
		[DW_CFA_val_offset_sf] = "rn",
		[DW_CFA_val_expression] = "rb",
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "rn",
	};

	if (opcode < OP_ARRAY_SIZE(operands))
		return operands[opcode];
	return (opcode & 0xc0) == DW_CFA_offset ? "n" : "";
}

static void skip_operand(const struct checker *checker, struct op_cursor *in, char kind)
{
	if (kind == 'a' || (kind >= '1' && kind <= '4')) {
		op_cursor_skip(in, kind == 'a' ? checker->address_size : (unsigned)(kind - '0'));
		return;
	}

	uint64_t value = op_cursor_varint(in);

	if (kind == 'b')
		op_cursor_skip(in, value);
	else if (kind == 'r' && value > MAX_REGISTER)
		op_cursor_fail(in);
}

static bool check_program(const struct checker *checker, struct op_cursor in)
{
	if (in.left > MAX_PROGRAM_SIZE)
		return false;
	for (int remembered = 0; in.left;) {
		uint8_t opcode = op_cursor_u8(&in);
		const char *operands = operands_of(opcode);

		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (!operands || remembered > MAX_REMEMBERED)
			return false;
		while (*operands)
			skip_operand(checker, &in, *operands++);
	}
	return !in.failed;
}

static unsigned pointer_size(const struct checker *checker)
{
	return checker->ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

/* Reads a pointer's encoding, and returns the size that it gives. */
static unsigned read_encoding(const struct checker *checker, struct op_cursor *in)
{
	uint8_t encoding = op_cursor_u8(in), format = encoding & 7;

	if ((encoding & 0x70) > DW_EH_PE_datarel || format == DW_EH_PE_uleb128 ||
	    format > DW_EH_PE_udata8)
		op_cursor_fail(in);
	return format == DW_EH_PE_absptr ? pointer_size(checker) : 1u << (format - 1);
}

static struct op_cursor between(const uint8_t *start, const uint8_t *end)
{
	struct op_cursor in = op_cursor_of(start, end - start);

	if (end < start)
		op_cursor_fail(&in);
	return in;
}

/* As dwarf_next_cfi(): 0 for an entry, 1 at the end, and -1 on failure. */
static int read_entry(struct checker *checker, Dwarf_Off offset, Dwarf_Off *ret_next,
		      Dwarf_CFI_Entry *ret)
{
	if (offset >= checker->frames.d_size)
		return 1;

	int result = dwarf_next_cfi(checker->ident, &checker->frames, true, offset, ret_next, ret);

	if (result)
		return result;
	if (*ret_next - offset > checker->budget)
		return -1;
	checker->budget -= *ret_next - offset;
	return 0;
}

static bool check_cie(struct checker *checker, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (read_entry(checker, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return false;

	const Dwarf_CIE *cie = &entry.cie;
	struct op_cursor data = between(cie->augmentation_data, cie->initial_instructions);

	checker->cie = offset;
	checker->address_size = pointer_size(checker);
	checker->has_augmentation = *cie->augmentation == 'z';
	for (const char *letter = cie->augmentation + checker->has_augmentation; *letter;
	     letter++) {
		if (!checker->has_augmentation || !strchr("LPRS", *letter))
			return false;
		if (*letter == 'L')
			op_cursor_skip(&data, 1);
		else if (*letter == 'P')
			op_cursor_skip(&data, read_encoding(checker, &data));
		else if (*letter == 'R')
			checker->address_size = read_encoding(checker, &data);
	}
	return !data.failed && check_program(checker, between(cie->initial_instructions,
							      cie->initial_instructions_end));
}

static bool check_fde(struct checker *checker, const Dwarf_FDE *fde)
{
	struct op_cursor in = between(fde->start, fde->end);

	if (fde->CIE_pointer != checker->cie && !check_cie(checker, fde->CIE_pointer))
		return false;
	op_cursor_skip(&in, 2 * (uint64_t)checker->address_size);
	if (checker->has_augmentation)
		op_cursor_skip(&in, op_cursor_varint(&in));
	return check_program(checker, in);
}

static bool check_in_order(struct checker *checker)
{
	Dwarf_CFI_Entry entry;
	int result;

	for (Dwarf_Off at = 0; !(result = read_entry(checker, at, &at, &entry));)
		if (!dwarf_cfi_cie_p(&entry) && !check_fde(checker, &entry.fde))
			return false;
	return result > 0;
}

/* What an .eh_frame_hdr says. */
struct index {
	uint64_t address, frames_address;
	struct op_cursor table; /* empty if there is none */
};

static bool read_index(struct op_cursor in, uint64_t address, struct index *ret)
{
	uint8_t version = op_cursor_u8(&in), pointer = op_cursor_u8(&in);
	uint8_t count = op_cursor_u8(&in), table = op_cursor_u8(&in);

	*ret = (struct index){ address, address + 4 + (int32_t)op_cursor_u32(&in), { 0 } };
	if (count == DW_EH_PE_udata4 && table == (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		ret->table = op_cursor_take(&in, 8 * (uint64_t)op_cursor_u32(&in));
	else if (count != DW_EH_PE_omit)
		return false;
	return !in.failed && version == 1 && pointer == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

/* With a table, libdw goes only where that leads, which need not be where an entry begins. */
static bool check_all(struct checker *checker, struct index index)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	checker->budget = MAX_PASSES * (uint64_t)checker->frames.d_size;
	if (!index.table.left || index.frames_address != checker->address)
		return check_in_order(checker);
	while (index.table.left) {
		op_cursor_skip(&index.table, 4);

		uint64_t address = index.address + (int32_t)op_cursor_u32(&index.table);

		if (read_entry(checker, address - checker->address, &next, &entry) ||
		    dwarf_cfi_cie_p(&entry) || !check_fde(checker, &entry.fde))
			return false;
	}
	return true;
}

bool op_cfi_is_cheap(struct op_elf_kind kind, const struct op_unwind_section *index,
		     const struct op_unwind_section *frames)
{
	const unsigned char ident[EI_NIDENT] = {
		[EI_CLASS] = kind.is_wide ? ELFCLASS64 : ELFCLASS32, [EI_DATA] = ELFDATA2LSB
	};
	struct checker checker = { .ident = ident,
				   .frames = { .d_buf = frames->bytes, .d_size = frames->size },
				   .address = frames->address,
				   .cie = DW_CIE_ID_64 };
	struct index found = { 0 };

	return (!index->size ||
		read_index(op_cursor_of(index->bytes, index->size), index->address, &found)) &&
	       check_all(&checker, found);
}
