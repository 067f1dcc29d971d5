// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/plt.h"

#include "libutil/file.h"
#include "libutil/map.h"

static struct op_error *collect(const struct op_object *binary, const struct op_section *plt,
				const struct op_addresses *wanted, struct op_stubs *stubs)
{
	const GElf_Shdr *section = &plt->header;
	uint64_t covered = 0;

	for (size_t i = op_addresses_from(wanted, section->sh_addr); i < wanted->list.count; i++) {
		uint64_t address = wanted->list.items[i];
		struct op_stub stub;

		if (address - section->sh_addr >= section->sh_size)
			break;
		if (address < covered || !op_stub_decode(binary, plt, address, &stub))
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

/* Returns how many of the stubs in @by_slot it is the first to explain. */
static size_t resolve(const struct op_object *binary, const struct op_section *section,
		      struct op_map *by_slot)
{
	const unsigned machine = binary->header.e_machine;
	Elf_Data *table = op_section_table(section);
	GElf_Rela relocation;
	size_t count = 0;

	for (int i = 0; table && op_relocation_at(table, i, &relocation); i++) {
		struct op_stub *stub = op_map_get(by_slot, relocation.r_offset);
		uint32_t type = GELF_R_TYPE(relocation.r_info);

		if (!stub || stub->name || stub->resolver)
			continue;
		if (GELF_R_SYM(relocation.r_info))
			stub->name = symbol_name(binary, section->header.sh_link,
						 GELF_R_SYM(relocation.r_info));
		else if ((machine == EM_X86_64 && type == R_X86_64_IRELATIVE) ||
			 (machine == EM_AARCH64 && type == R_AARCH64_IRELATIVE))
			stub->resolver = relocation.r_addend;
		else if (machine == EM_386 && type == R_386_IRELATIVE)
			stub->resolver = slot_contents(binary, stub->slot);
		count += stub->name || stub->resolver;
	}
	return count;
}

struct op_error *op_stubs_find(const struct op_object *binary, const struct op_addresses *wanted,
			       struct op_stubs *stubs)
{
	/* The PLT's own relocations come first, because the others may be a great many. */
	static const char *const tables[] = { ".rela.plt", ".rel.plt",	".rela.iplt",
					      ".rel.iplt", ".rela.dyn", ".rel.dyn" };
	op_cleanup(op_map_free) struct op_map by_slot = { 0 };
	struct op_section section = { 0 };

	while (op_section_next(binary, &section))
		if (op_section_is_plt(&section))
			OP_TRY(collect(binary, &section, wanted, stubs));
	op_vec_each(stub, &stubs->list)
		if (stub->slot && !op_map_get(&by_slot, stub->slot))
			OP_TRY_ALLOC(op_map_put(&by_slot, stub->slot, stub));
	for (size_t i = 0, left = by_slot.entries.count; i < OP_ARRAY_SIZE(tables) && left; i++)
		if (op_section_by_name(binary, tables[i], &section))
			left -= resolve(binary, &section, &by_slot);
	/* The two halves of a stub have one slot. */
	op_vec_each(stub, &stubs->list) {
		const struct op_stub *first = op_map_get(&by_slot, stub->slot);

		if (first) {
			stub->name = first->name;
			stub->resolver = first->resolver;
		}
	}
	return NULL;
}
