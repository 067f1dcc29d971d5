// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/plain_table.h"

#include "pp/symbols/section_view.h"
#include "pp/symbols/versions.h"

#define MAX_SECTIONS 256
/* Names lie in no order, so each is asked for from memory this many symbols ahead. */
#define PREFETCH_DISTANCE 16

struct table {
	bool dynamic, wide;
	struct op_cursor entries, names;
	struct op_versions versions;
	uint64_t code_ends[MAX_SECTIONS]; /* by section; 0 if it is not one of code */
};

/* On ARM, libbfd knows which bits of an address are none. */
static bool is_plain_file(const struct op_object *object)
{
	const GElf_Ehdr *header = &object->header;
	struct op_section names;

	return !object->damage && header->e_ident[EI_DATA] == ELFDATA2LSB &&
	       header->e_machine != EM_ARM &&
	       (header->e_type == ET_EXEC || header->e_type == ET_DYN) &&
	       op_section_by_index(object, object->section_names, &names) &&
	       names.header.sh_type == SHT_STRTAB;
}

/* False unless the sections are plain, and just one has the @type of the table. */
static bool survey_sections(const struct op_object *object, uint32_t type, struct table *table)
{
	unsigned nr_tables = 0;

	for (struct op_section section = { 0 }; op_section_next(object, &section);) {
		const GElf_Shdr *header = &section.header;
		const size_t index = elf_ndxscn(section.scn);
		const uint64_t end = header->sh_addr + header->sh_size;

		nr_tables += header->sh_type == type;
		if (header->sh_type == SHT_SYMTAB_SHNDX)
			return false;
		if (!(header->sh_flags & SHF_EXECINSTR))
			continue;
		if (index >= MAX_SECTIONS || !end || (header->sh_flags & SHF_COMPRESSED) ||
		    (header->sh_type != SHT_PROGBITS && header->sh_type != SHT_NOBITS))
			return false;
		table->code_ends[index] = end;
	}
	return nr_tables == 1;
}

static bool is_in_code(const struct table *table, const struct op_symbol_entry *entry)
{
	const unsigned others =
		1 << STT_SECTION | 1 << STT_FILE | 1 << STT_OBJECT | 1 << STT_COMMON | 1 << STT_TLS;

	return entry->section < MAX_SECTIONS && table->code_ends[entry->section] &&
	       !(others >> GELF_ST_TYPE(entry->info) & 1);
}

static bool has_plain_entries(const struct table *table)
{
	struct op_cursor rest = table->entries;
	struct op_cursor last = op_cursor_at(table->names, table->names.left - 1);

	if (!rest.left || op_cursor_u8(&last) || last.failed)
		return false;
	for (size_t number = 0; rest.left; number++) {
		const struct op_symbol_entry entry = op_symbol_entry_take(&rest, table->wide);

		if (entry.name >= table->names.left || entry.section == SHN_XINDEX ||
		    (op_version_is_foreign(&table->versions, number) && is_in_code(table, &entry)))
			return false;
	}
	return !rest.failed;
}

/* The view of the strings sees to it that a name ends, even if the file changes. */
static const char *name_at(const struct table *table, uint32_t offset)
{
	return offset < table->names.left ? (const char *)table->names.at + offset : "";
}

/* An indirect function goes before its resolver, which has the same address. */
static enum op_binding binding_of(const struct table *table, const struct op_symbol_entry *entry,
				  size_t number, const char *name)
{
	if (GELF_ST_BIND(entry->info) == STB_LOCAL)
		return GELF_ST_TYPE(entry->info) == STT_GNU_IFUNC ? OP_BIND_WEAK : OP_BIND_LOCAL;
	if (GELF_ST_BIND(entry->info) == STB_WEAK ||
	    (table->dynamic ? op_version_is_old(&table->versions, number)
			    : op_is_name_of_old_version(name)))
		return OP_BIND_WEAK;
	return OP_BIND_GLOBAL;
}

static struct op_error *visit_entries(const struct table *table, op_symbol_visitor *visit,
				      void *arg)
{
	const size_t entry_size = op_symbol_entry_size(table->wide);
	struct op_cursor rest = op_cursor_at(table->entries, entry_size);
	bool in_source_file = false;

	for (size_t number = 1; rest.left; number++) {
		const struct op_symbol_entry entry = op_symbol_entry_take(&rest, table->wide);
		struct op_cursor later = op_cursor_at(rest, PREFETCH_DISTANCE * entry_size);
		const unsigned type = GELF_ST_TYPE(entry.info);
		const char *name = name_at(table, entry.name);

		__builtin_prefetch(name_at(table, op_cursor_u32(&later)));
		if (type == STT_FILE)
			in_source_file = name[0];
		if (!is_in_code(table, &entry) ||
		    !op_is_name_of_code(name, type == STT_FUNC || type == STT_GNU_IFUNC))
			continue;

		const struct op_code_symbol symbol = {
			.name = name,
			.start = entry.value,
			.size = entry.size,
			.limit = table->code_ends[entry.section],
			.binding = binding_of(table, &entry, number, name),
			.in_source_file = in_source_file && GELF_ST_BIND(entry.info) == STB_LOCAL,
			.is_indirect = type == STT_GNU_IFUNC,
		};

		OP_TRY(visit(arg, &symbol));
	}
	return NULL;
}

struct op_error *op_plain_table_visit(const struct op_object *object, bool dynamic,
				      op_symbol_visitor *visit, void *arg, bool *ret_is_plain)
{
	const uint32_t type = dynamic ? SHT_DYNSYM : SHT_SYMTAB;
	struct table table = { dynamic, .wide = op_object_is_wide(object),
			       .versions = op_no_versions() };
	struct op_section symbols, strings;

	*ret_is_plain = false;
	if (!is_plain_file(object) || !survey_sections(object, type, &table) ||
	    !op_section_by_type(object, type, &symbols) ||
	    (symbols.header.sh_flags & SHF_COMPRESSED) ||
	    !op_section_by_index(object, symbols.header.sh_link, &strings) ||
	    strings.header.sh_type != SHT_STRTAB ||
	    (dynamic && !op_versions_read(object, &symbols, &strings, &table.versions)))
		return NULL;

	op_autoview struct op_section_view entries = op_section_view_open(object, &symbols);
	op_autoview struct op_section_view names = op_section_view_open(object, &strings);

	table.entries = entries.bytes;
	table.names = names.bytes;
	*ret_is_plain = has_plain_entries(&table);
	if (!*ret_is_plain)
		return NULL;
	OP_TRY(visit_entries(&table, visit, arg));
	if ((entries.map || names.map) && op_map_guard_has_tripped())
		return op_error_new(OP_ERR_BUSY, "%s changed while it was being read; try again",
				    object->path);
	return NULL;
}
