// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/plt.h"

#include "libutil/file.h"
#include "libutil/map.h"

#define SHORT_STUB 8
#define LONG_STUB 16

static bool eat(struct op_cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	if (code->left < size || memcmp(code->at, bytes, size) != 0)
		return false;
	op_cursor_skip(code, size);
	return true;
}

/* What 32-bit position-independent code keeps in %ebx. */
static uint64_t table_base(const struct op_object *binary)
{
	struct op_section got;

	if (op_section_by_name(binary, ".got.plt", &got) ||
	    op_section_by_name(binary, ".got", &got))
		return got.header.sh_addr;
	return 0;
}

/* Sets the slot of @stub, if its bytes are a jump through one. */
static bool decode(const struct op_object *binary, struct op_stub *stub)
{
	uint8_t bytes[LONG_STUB];
	size_t size = op_object_read(binary, stub->start, bytes, stub->size);
	struct op_cursor code = op_cursor_of(bytes, size);

	if (!eat(&code, "\xf3\x0f\x1e\xfa")) /* endbr64 */
		eat(&code, "\xf3\x0f\x1e\xfb");
	if (eat(&code, "\x41\xbb")) /* mov $INDEX, %r11d, as mold has it */
		op_cursor_skip(&code, 4);
	eat(&code, "\xf2"); /* bnd */

	bool from_ebx = eat(&code, "\xff\xa3");

	if (!from_ebx && !eat(&code, "\xff\x25"))
		return false;

	int32_t displacement = (int32_t)op_cursor_u32(&code);

	if (binary->header.e_machine == EM_X86_64)
		stub->slot = stub->start + (size - code.left) + displacement;
	else
		stub->slot = (uint32_t)((from_ebx ? table_base(binary) : 0) + displacement);
	/* A short stub is filled up with a nop, where a long one goes on. */
	if (stub->size == SHORT_STUB && !eat(&code, "\x66\x90") && !eat(&code, "\x90"))
		return false;
	return !code.failed;
}

/* Linkers disagree on sh_entsize, so the size of a stub is told from its code. */
static bool stub_at(const struct op_object *binary, const GElf_Shdr *section, uint64_t address,
		    struct op_stub *ret)
{
	for (uint64_t size = SHORT_STUB; size <= LONG_STUB; size *= 2) {
		*ret = (struct op_stub){ .start = address - (address - section->sh_addr) % size,
					 .size = size };
		if (decode(binary, ret))
			return true;
	}
	return false;
}

static struct op_error *collect(const struct op_object *binary, const GElf_Shdr *section,
				const struct op_addresses *wanted, struct op_stubs *stubs)
{
	uint64_t covered = 0;

	for (size_t i = op_addresses_from(wanted, section->sh_addr); i < wanted->list.count; i++) {
		uint64_t address = wanted->list.items[i];
		struct op_stub stub;

		if (address - section->sh_addr >= section->sh_size)
			break;
		if (address < covered || !stub_at(binary, section, address, &stub))
			continue;
		OP_TRY_ALLOC(op_vec_push(&stubs->list, stub));
		covered = stub.start + stub.size;
	}
	return NULL;
}

static const char *symbol_name(const struct op_object *binary, size_t table, size_t index)
{
	struct op_section symbols;
	GElf_Sym symbol;

	if (!op_section_by_index(binary, table, &symbols) ||
	    !gelf_getsym(op_section_table(&symbols), (int)index, &symbol))
		return NULL;
	return elf_strptr(binary->elf, symbols.header.sh_link, symbol.st_name);
}

/* 32-bit x86 keeps a relocation's addend in the slot itself. */
static uint32_t slot_contents(const struct op_object *binary, uint64_t slot)
{
	uint32_t value = 0;

	for (struct op_section got = { 0 }; op_section_next(binary, &got);) {
		uint64_t offset = slot - got.header.sh_addr;

		if (!strncmp(got.name, ".got", 4) && offset < got.header.sh_size)
			op_file_pread(binary->fd, &value, sizeof(value),
				      got.header.sh_offset + offset);
	}
	return le32toh(value);
}

static bool relocation_at(Elf_Data *table, int index, GElf_Rela *ret)
{
	GElf_Rel plain;

	if (table->d_type == ELF_T_RELA)
		return gelf_getrela(table, index, ret);
	if (!gelf_getrel(table, index, &plain))
		return false;
	*ret = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

/* Takes the stubs that @section explains out of @by_slot. */
static void resolve(const struct op_object *binary, const struct op_section *section,
		    struct op_map *by_slot)
{
	bool wide = binary->header.e_machine == EM_X86_64;
	Elf_Data *table = op_section_table(section);
	GElf_Rela relocation;

	for (int i = 0; table && relocation_at(table, i, &relocation); i++) {
		struct op_stub *stub = op_map_remove(by_slot, relocation.r_offset);

		if (!stub)
			continue;
		if (GELF_R_SYM(relocation.r_info))
			stub->name = symbol_name(binary, section->header.sh_link,
						 GELF_R_SYM(relocation.r_info));
		else if (wide && GELF_R_TYPE(relocation.r_info) == R_X86_64_IRELATIVE)
			stub->resolver = relocation.r_addend;
		else if (!wide && GELF_R_TYPE(relocation.r_info) == R_386_IRELATIVE)
			stub->resolver = slot_contents(binary, stub->slot);
	}
}

struct op_error *op_stubs_find(const struct op_object *binary, const struct op_addresses *wanted,
			       struct op_stubs *stubs)
{
	/* The PLT's own relocations come first, because the others may be a great many. */
	static const char *const tables[] = { ".rela.plt", ".rel.plt",	".rela.iplt",
					      ".rel.iplt", ".rela.dyn", ".rel.dyn" };
	op_cleanup(op_map_free) struct op_map by_slot = { 0 };
	struct op_section section = { 0 };

	if (binary->header.e_machine != EM_X86_64 && binary->header.e_machine != EM_386)
		return NULL;
	while (op_section_next(binary, &section))
		if (!strncmp(section.name, ".plt", 4) || !strcmp(section.name, ".iplt"))
			OP_TRY(collect(binary, &section.header, wanted, stubs));
	op_vec_each(stub, &stubs->list)
		OP_TRY_ALLOC(op_map_put(&by_slot, stub->slot, stub));
	for (size_t i = 0; i < OP_ARRAY_SIZE(tables) && by_slot.entries.count; i++)
		if (op_section_by_name(binary, tables[i], &section))
			resolve(binary, &section, &by_slot);
	return NULL;
}
