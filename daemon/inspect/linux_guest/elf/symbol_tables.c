// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/elf/symbol_tables.h"

#include <elf.h>

#define MAX_DYNAMIC_SIZE 4096
#define HASH_WORDS 256 /* that are read of the buckets, and of a chain */
#define VERSION_IS_HIDDEN 0x8000

/* The addresses, and one size, that the dynamic segment gives; 0 for those that it does not. */
struct dynamic {
	uint64_t symbols, strings, strings_size, versions, hash, gnu_hash;
};

size_t op_elf_symbol_size(const struct op_elf_head *head)
{
	return head->is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

enum op_elf_presence op_elf_find_symtab(struct op_sparse_file *file, const struct op_elf_head *head,
					struct op_elf_table *ret)
{
	struct op_elf_section symbols, strings;
	enum op_elf_presence found = op_elf_section_by_type(file, head, SHT_SYMTAB, &symbols);

	if (found == OP_ELF_FOUND)
		found = op_elf_section_at(file, head, symbols.link, &strings);
	if (found == OP_ELF_FOUND)
		*ret = (struct op_elf_table){
			.offset = symbols.part.offset,
			.count = symbols.part.size / op_elf_symbol_size(head),
			.strings = { strings.part.offset, strings.part.size },
		};
	return found;
}

static struct dynamic parse_dynamic(const struct op_elf_head *head, struct op_cursor in)
{
	struct dynamic dynamic = { 0 };

	for (uint64_t tag; (tag = op_elf_word(head, &in)) != DT_NULL;) {
		uint64_t value = op_elf_word(head, &in);

		if (tag == DT_SYMTAB)
			dynamic.symbols = value;
		else if (tag == DT_STRTAB)
			dynamic.strings = value;
		else if (tag == DT_STRSZ)
			dynamic.strings_size = value;
		else if (tag == DT_VERSYM)
			dynamic.versions = value;
		else if (tag == DT_HASH)
			dynamic.hash = value;
		else if (tag == DT_GNU_HASH)
			dynamic.gnu_hash = value;
	}
	return dynamic;
}

/* The second word of the old kind of hash table is the number of symbols. */
static bool count_by_hash(struct op_sparse_file *file, uint64_t offset, uint64_t *ret)
{
	uint32_t word;
	struct op_cursor in = op_sparse_read_all(file, offset + sizeof(word), &word, sizeof(word));

	*ret = op_cursor_u32(&in);
	return !in.failed;
}

/* Symbols are in the order of their buckets, so the last one ends the last bucket's chain. */
static bool count_by_gnu_hash(struct op_sparse_file *file, const struct op_elf_head *head,
			      uint64_t offset, uint64_t *ret)
{
	uint32_t words[HASH_WORDS];
	const uint64_t word = sizeof(*words);
	struct op_cursor in = op_sparse_read_all(file, offset, words, 3 * word);
	uint64_t nr_buckets = op_cursor_u32(&in), first_hashed = op_cursor_u32(&in);
	uint64_t filter_size = op_cursor_u32(&in) * op_elf_word_size(head);
	uint64_t chains = offset + 4 * word + filter_size + nr_buckets * word;
	uint64_t tail_size = OP_MIN(nr_buckets * word, sizeof(words)), last = 0;

	if (!in.failed)
		in = op_sparse_read_all(file, chains - tail_size, words, tail_size);
	while (in.left) {
		uint32_t chain_start = op_cursor_u32(&in);

		last = OP_MAX(last, chain_start);
	}
	*ret = first_hashed;
	if (in.failed || !last || last < first_hashed)
		return !in.failed;

	in = op_sparse_read(file, chains + (last - first_hashed) * word, words, sizeof(words));
	while (!(op_cursor_u32(&in) & 1) && !in.failed)
		last++;
	*ret = last + 1;
	return !in.failed;
}

/* Empty for the address 0, which stands for none. */
static struct op_elf_part part_from(const struct op_elf_head *head, uint64_t address)
{
	return address ? op_elf_load_from(head, address).part : (struct op_elf_part){ 0 };
}

enum op_elf_presence op_elf_find_dynsym(struct op_sparse_file *file, const struct op_elf_head *head,
					struct op_elf_table *ret)
{
	uint8_t bytes[MAX_DYNAMIC_SIZE];
	struct op_cursor in = op_sparse_read_all(file, head->dynamic.offset, bytes,
						 OP_MIN(head->dynamic.size, sizeof(bytes)));
	const struct dynamic dynamic = parse_dynamic(head, in);
	const struct op_elf_part symbols = part_from(head, dynamic.symbols),
				 strings = part_from(head, dynamic.strings),
				 hash = part_from(head, dynamic.hash),
				 gnu_hash = part_from(head, dynamic.gnu_hash);
	uint64_t count;

	if (in.failed)
		return OP_ELF_UNREAD;
	if (!symbols.size || !strings.size || !(hash.size || gnu_hash.size))
		return OP_ELF_NONE;
	if (!(gnu_hash.size && count_by_gnu_hash(file, head, gnu_hash.offset, &count)) &&
	    !(hash.size && count_by_hash(file, hash.offset, &count)))
		return OP_ELF_UNREAD;
	*ret = (struct op_elf_table){
		.offset = symbols.offset,
		.count = OP_MIN(count, symbols.size / op_elf_symbol_size(head)),
		.strings = { strings.offset, OP_MIN(strings.size, dynamic.strings_size) },
		.versions = part_from(head, dynamic.versions).offset,
	};
	return OP_ELF_FOUND;
}

bool op_elf_take_function(const struct op_elf_head *head, struct op_cursor *in,
			  struct op_elf_function *ret)
{
	struct op_cursor place = { 0 };

	ret->name = op_cursor_u32(in);
	if (!head->is_wide)
		place = op_cursor_take(in, 2 * sizeof(Elf32_Addr));
	ret->info = op_cursor_u8(in);
	op_cursor_u8(in); /* visibility */

	uint16_t section = op_cursor_u16(in);
	uint8_t type = ELF64_ST_TYPE(ret->info);

	if (head->is_wide)
		place = op_cursor_take(in, 2 * sizeof(Elf64_Addr));
	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || section == SHN_UNDEF ||
	    section == SHN_ABS)
		return false;

	struct op_elf_load load = op_elf_load_from(head, op_elf_word(head, &place));

	ret->start = load.part.offset;
	ret->size = op_elf_word(head, &place);
	return load.is_code && ret->size && ret->size <= load.part.size;
}

enum op_elf_presence op_elf_read_name(struct op_sparse_file *file, const struct op_elf_table *table,
				      const struct op_elf_function *function,
				      char ret[static OP_ELF_MAX_NAME])
{
	if (function->name >= table->strings.size)
		return OP_ELF_NONE;

	const uint64_t start = table->strings.offset + function->name;
	const size_t limit = OP_MIN(table->strings.size - function->name, OP_ELF_MAX_NAME);

	/* Page by page, since the next is seldom needed. */
	for (size_t done = 0, size; done < limit; done += size) {
		size = OP_MIN(limit - done, op_sparse_left_in_page(start + done));
		if (op_sparse_read_all(file, start + done, ret + done, size).failed)
			return OP_ELF_UNREAD;
		if (memchr(ret + done, '\0', size))
			return *ret ? OP_ELF_FOUND : OP_ELF_NONE;
	}
	return OP_ELF_NONE;
}

/* Whether programs that are linked today cannot see the symbol, as with cfree@GLIBC_2.2.5. */
static bool is_old_version(struct op_sparse_file *file, const struct op_elf_table *table,
			   const struct op_elf_function *function, const char *name)
{
	const char *at = strchr(name, '@');
	uint16_t version;

	if (!table->versions)
		return at && at[1] != '@';

	struct op_cursor in =
		op_sparse_read(file, table->versions + function->number * sizeof(version), &version,
			       sizeof(version));

	return op_cursor_u16(&in) & VERSION_IS_HIDDEN;
}

enum op_binding op_elf_read_binding(struct op_sparse_file *file, const struct op_elf_table *table,
				    const struct op_elf_function *function, const char *name)
{
	uint8_t binding = ELF64_ST_BIND(function->info);

	if (binding == STB_LOCAL)
		return ELF64_ST_TYPE(function->info) == STT_GNU_IFUNC ? OP_BIND_WEAK
								      : OP_BIND_LOCAL;
	return binding == STB_WEAK || is_old_version(file, table, function, name) ? OP_BIND_WEAK
										  : OP_BIND_GLOBAL;
}
