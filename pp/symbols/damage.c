// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/damage.h"

#include <inttypes.h>

#include "pp/symbols/section_view.h"

/* A larger table is not read twice: libbfd will find the worst of its damage. */
#define MAX_CHECKED_SIZE (UINT64_C(16) << 20)

static struct op_error *damaged(const struct op_object *object, const char *how)
{
	return op_error_new(OP_ERR_CORRUPT, "%s is damaged: %s", object->path, how);
}

static uint64_t end_of(uint64_t offset, uint64_t size)
{
	return size > UINT64_MAX - offset ? UINT64_MAX : offset + size;
}

/* How long the file's header says that it is. Linkers put the table of sections last. */
static uint64_t stated_size(const struct op_object *object)
{
	const GElf_Ehdr *header = &object->header;
	uint64_t end = end_of(header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize);
	GElf_Phdr segment;

	/* A count of 0 stands for one that is too large for the field. */
	if (header->e_shoff)
		return OP_MAX(end, end_of(header->e_shoff,
					  (uint64_t)(header->e_shnum ?: 1) * header->e_shentsize));
	for (int i = 0; gelf_getphdr(object->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			end = OP_MAX(end, end_of(segment.p_offset, segment.p_filesz));
	return end;
}

static struct op_error *section_damage(const struct op_object *object)
{
	struct op_section section;

	if (object->header.e_shentsize != gelf_fsize(object->elf, ELF_T_SHDR, 1, EV_CURRENT) ||
	    !op_section_by_index(object, object->section_names, &section) ||
	    section.header.sh_type != SHT_STRTAB)
		return damaged(object, "its table of sections makes no sense");
	for (section.scn = NULL; op_section_next(object, &section);) {
		const GElf_Shdr *header = &section.header;

		if (header->sh_type != SHT_NOBITS && header->sh_type != SHT_NULL &&
		    header->sh_size &&
		    end_of(header->sh_offset, header->sh_size) > object->identity.size)
			return op_error_new(OP_ERR_CORRUPT,
					    "%s is truncated or damaged: its section %s ends after "
					    "the file does",
					    object->path, section.name);
		if (header->sh_type != SHT_SYMTAB && !strcmp(section.name, ".symtab") &&
		    header->sh_type != SHT_NOBITS)
			return damaged(object, "its .symtab is not marked as a symbol table");
	}
	return NULL;
}

static struct op_error *entry_damage(const struct op_object *object, struct op_cursor entries,
				     struct op_cursor names)
{
	const size_t entry_size = op_symbol_entry_size(op_object_is_wide(object));
	size_t nr_sections = 0;
	bool has_names = false;

	if (entries.left % entry_size)
		return NULL;
	elf_getshdrnum(object->elf, &nr_sections);
	for (struct op_cursor rest = entries; rest.left;) {
		const struct op_symbol_entry symbol = op_object_take_symbol(object, &rest);

		if ((symbol.name && symbol.name >= names.left) ||
		    (symbol.section >= nr_sections && symbol.section < SHN_LORESERVE))
			return damaged(object, "a symbol table makes no sense");
		if (!has_names) {
			struct op_cursor text = op_cursor_at(names, symbol.name);

			has_names = op_cursor_u8(&text) || GELF_ST_TYPE(symbol.info) == STT_SECTION;
		}
	}
	/* The first entry is always blank. */
	return entries.left > entry_size && !has_names
		       ? damaged(object, "a symbol table has been blanked")
		       : NULL;
}

struct op_error *op_symbol_table_damage(const struct op_object *object, uint32_t type)
{
	struct op_section table, strings;

	if (!op_section_by_type(object, type, &table))
		return NULL;
	if (!op_section_by_index(object, table.header.sh_link, &strings) ||
	    strings.header.sh_type != SHT_STRTAB)
		return damaged(object, "a symbol table has no strings");
	if (table.header.sh_size + strings.header.sh_size > MAX_CHECKED_SIZE)
		return NULL;

	op_autoview struct op_section_view names = op_section_view_open(object, &strings);
	struct op_cursor last = op_cursor_at(names.bytes, names.bytes.left - 1);

	if (names.bytes.left && op_cursor_u8(&last))
		return damaged(object, "a symbol table has strings without an end");
	if (table.header.sh_flags & SHF_COMPRESSED)
		return NULL;

	op_autoview struct op_section_view entries = op_section_view_open(object, &table);

	return entry_damage(object, entries.bytes, names.bytes);
}

struct op_error *op_object_damage(const struct op_object *object)
{
	uint64_t size = stated_size(object);

	if (size > object->identity.size)
		return op_error_new(OP_ERR_CORRUPT,
				    "%s is truncated: it has %" PRIu64 " of its %" PRIu64 " bytes",
				    object->path, object->identity.size, size);
	/* sstrip leaves no table of sections, and that is no damage. */
	if (!object->header.e_shoff)
		return NULL;
	OP_TRY(section_damage(object));
	OP_TRY(op_symbol_table_damage(object, SHT_SYMTAB));
	return op_symbol_table_damage(object, SHT_DYNSYM);
}
