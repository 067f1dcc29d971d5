// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/versions.h"

/* Where a kind of record has its fields. The records of a list lead from one to the next. */
struct layout {
	size_t size, next;
};

#define LAYOUT(type, next) ((struct layout){ sizeof(type), offsetof(type, next) })

/* A walk through a section of versions, which is a list of records with a list of names each. */
struct walk {
	uint64_t strings_size;
	size_t bytes_left; /* records that do not overlap are no larger than their section */
};

static uint16_t u16_at(struct op_cursor record, size_t offset)
{
	record = op_cursor_at(record, offset);
	return op_cursor_u16(&record);
}

static uint32_t u32_at(struct op_cursor record, size_t offset)
{
	record = op_cursor_at(record, offset);
	return op_cursor_u32(&record);
}

/* Steps past a whole record. Only the last of its list may lead nowhere, and it must. */
static bool step(struct walk *walk, struct op_cursor *record, struct layout layout, bool is_last)
{
	const uint32_t next = u32_at(*record, layout.next);

	if (OP_MIN(record->left, walk->bytes_left) < layout.size || is_last != !next)
		return false;
	walk->bytes_left -= layout.size;
	op_cursor_skip(record, next);
	return true;
}

static bool walk_names(struct walk *walk, struct op_cursor record, unsigned count,
		       struct layout layout, size_t name)
{
	for (unsigned i = 1; i <= count; i++)
		if (u32_at(record, name) >= walk->strings_size ||
		    !step(walk, &record, layout, i == count))
			return false;
	return count;
}

/* They are numbered from 1, in order. */
static bool walk_definitions(struct walk *walk, struct op_cursor record, uint32_t count)
{
	for (uint32_t i = 1; i <= count; i++)
		if (u16_at(record, offsetof(GElf_Verdef, vd_ndx)) != i || i >= OP_VERSION_HIDDEN ||
		    !walk_names(walk,
				op_cursor_at(record, u32_at(record, offsetof(GElf_Verdef, vd_aux))),
				u16_at(record, offsetof(GElf_Verdef, vd_cnt)),
				LAYOUT(GElf_Verdaux, vda_next), offsetof(GElf_Verdaux, vda_name)) ||
		    !step(walk, &record, LAYOUT(GElf_Verdef, vd_next), i == count))
			return false;
	return count;
}

static bool walk_needs(struct walk *walk, struct op_cursor record, uint32_t count)
{
	for (uint32_t i = 1; i <= count; i++)
		if (u32_at(record, offsetof(GElf_Verneed, vn_file)) >= walk->strings_size ||
		    !walk_names(
			    walk,
			    op_cursor_at(record, u32_at(record, offsetof(GElf_Verneed, vn_aux))),
			    u16_at(record, offsetof(GElf_Verneed, vn_cnt)),
			    LAYOUT(GElf_Vernaux, vna_next), offsetof(GElf_Vernaux, vna_name)) ||
		    !step(walk, &record, LAYOUT(GElf_Verneed, vn_next), i == count))
			return false;
	return count;
}

static bool is_sound_list(const struct op_section *list, const struct op_section *strings)
{
	const GElf_Shdr *header = &list->header;
	const struct op_cursor bytes = op_section_bytes(list);
	struct walk walk = { strings->header.sh_size, bytes.left };

	if (header->sh_link != elf_ndxscn(strings->scn))
		return false;
	return header->sh_type == SHT_GNU_verdef ? walk_definitions(&walk, bytes, header->sh_info)
						 : walk_needs(&walk, bytes, header->sh_info);
}

bool op_versions_read(const struct op_object *object, const struct op_section *symbols,
		      const struct op_section *strings, struct op_versions *versions)
{
	const uint64_t count =
		symbols->header.sh_size / gelf_fsize(object->elf, ELF_T_SYM, 1, EV_CURRENT);
	unsigned nr_tables = 0, nr_definitions = 0, nr_needs = 0;

	*versions = op_no_versions();
	for (struct op_section section = { 0 }; op_section_next(object, &section);) {
		const uint32_t type = section.header.sh_type;

		if (type == SHT_GNU_versym) {
			versions->by_symbol = op_section_bytes(&section);
			if (nr_tables++ || versions->by_symbol.left != count * sizeof(GElf_Versym))
				return false;
		} else if (type == SHT_GNU_verdef) {
			versions->last_own = section.header.sh_info;
			if (nr_definitions++ || !is_sound_list(&section, strings))
				return false;
		} else if (type == SHT_GNU_verneed) {
			if (nr_needs++ || !is_sound_list(&section, strings))
				return false;
		}
	}
	return !nr_tables || nr_definitions || nr_needs;
}
