// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/image/fingerprint.h"

/* Most of what is hashed is a few dozen bytes, for which a call costs as much as the hash. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libop/image/headers.h"
#include "libutil/file.h"

#define MAX_SECTIONS 1024
#define MAX_SECTION_NAMES_SIZE 65536
#define MAX_TABLE_SIZE ((uint64_t)OP_FINGERPRINT_TABLE_MB << 20)
/* Names may share their bytes, so together they can be longer than their table. */
#define MAX_NAMES_SIZE (2 * MAX_TABLE_SIZE)

/* Strings are read in windows of this size, which stay in the CPU's cache, and a margin more. */
#define WINDOW_SIZE (UINT64_C(128) << 10)
#define WINDOW_MARGIN 2048
#define NO_SYMBOL UINT32_MAX

/* A sample of a section is this many blocks, spread evenly. */
#define BLOCK_SIZE UINT64_C(32768)
#define BLOCKS_PER_SAMPLE 4
#define MAX_SAMPLES 16

struct reading {
	int fd;
	bool wide;
	struct op_section_header *sections;
	size_t nr_sections;
	unsigned nr_samples;
	struct op_fingerprint result;
};

/* A symbol table. The symbols to be hashed are in lists, one for each window of its strings. */
struct table {
	const struct op_section_header *strings;
	bool dynamic;
	struct op_cursor entries;
	uint32_t first[MAX_TABLE_SIZE / WINDOW_SIZE], *next;
	char *window;	     /* has room for all strings, of which little is ever touched */
	uint64_t names_size; /* of those that have been hashed */
};

/* All @size bytes at @offset, to be freed; or NULL. */
static void *load(int fd, uint64_t offset, size_t size)
{
	op_autofree void *bytes = malloc(size + 1);

	return bytes && op_file_pread(fd, bytes, size, offset) == (ssize_t)size ? op_steal(bytes)
										: NULL;
}

static uint64_t hash_pair(uint64_t seed, uint64_t first, uint64_t second)
{
	const uint64_t pair[] = { htole64(first), htole64(second) };

	return XXH3_64bits_withSeed(pair, sizeof(pair), seed);
}

/* A sum does not depend on the order, which tools change. It never comes to 0, which is "none". */
static void add(struct reading *reading, enum op_fingerprint_part part, uint64_t hash)
{
	uint64_t sum = reading->result.parts[part] + hash % UINT32_MAX;

	reading->result.parts[part] = sum % UINT32_MAX ?: UINT32_MAX;
}

static void add_sample(struct reading *reading, enum op_fingerprint_part part,
		       const struct op_section_header *section)
{
	uint64_t hash = section->size;
	uint64_t step = OP_MAX(BLOCK_SIZE, section->size / BLOCKS_PER_SAMPLE + 1);
	uint8_t block[BLOCK_SIZE];

	if (reading->nr_samples++ >= MAX_SAMPLES)
		return;
	for (uint64_t i = 0; i < BLOCKS_PER_SAMPLE && i * step < section->size; i++) {
		ssize_t got = op_file_pread(reading->fd, block,
					    OP_MIN(BLOCK_SIZE, section->size - i * step),
					    section->offset + i * step);

		hash = XXH3_64bits_withSeed(block, OP_MAX(got, 0), hash);
	}
	add(reading, part, hash);
}

static bool is_code_symbol(const struct reading *reading, const struct op_symbol_entry *symbol)
{
	unsigned type = ELF64_ST_TYPE(symbol->info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       symbol->section < reading->nr_sections &&
	       (reading->sections[symbol->section].flags & SHF_EXECINSTR);
}

static void add_symbol(struct reading *reading, bool dynamic, const struct op_symbol_entry *symbol,
		       const char *name, size_t length)
{
	bool local = ELF64_ST_BIND(symbol->info) == STB_LOCAL;
	uint64_t hash = hash_pair(XXH3_64bits(name, length), symbol->value, symbol->size);

	if (dynamic) {
		add(reading, OP_PART_DYNAMIC, hash);
		return;
	}
	add(reading, local ? OP_PART_LOCALS : OP_PART_GLOBALS, hash);
	reading->result.parts[local ? OP_PART_NR_LOCALS : OP_PART_NR_GLOBALS]++;
}

static void list_symbols(const struct reading *reading, struct table *table)
{
	struct op_cursor rest = table->entries;

	memset(table->first, 0xff, sizeof(table->first));
	for (uint32_t number = 0; rest.left; number++) {
		struct op_symbol_entry symbol = op_symbol_entry_take(&rest, reading->wide);
		bool is_import = table->dynamic && symbol.section == SHN_UNDEF;

		if (symbol.name >= table->strings->size ||
		    (!is_import && !is_code_symbol(reading, &symbol)))
			continue;
		table->next[number] = table->first[symbol.name / WINDOW_SIZE];
		table->first[symbol.name / WINDOW_SIZE] = number;
	}
}

/* Makes the window, which has *@size of the strings from @start on, at least twice as long. */
static bool widen(int fd, struct table *table, uint64_t start, size_t *size)
{
	size_t more =
		OP_MIN(*size ?: WINDOW_SIZE + WINDOW_MARGIN, table->strings->size - start - *size);
	ssize_t got = op_file_pread(fd, table->window + *size, more,
				    table->strings->offset + start + *size);

	*size += more;
	table->window[*size] = '\0';
	return got == (ssize_t)more;
}

/* Adds the symbols whose names begin in the window at @start. */
static bool add_window(struct reading *reading, struct table *table, uint64_t start)
{
	const size_t entry_size = op_symbol_entry_size(reading->wide);
	size_t size = 0;

	if (!widen(reading->fd, table, start, &size))
		return false;
	for (uint32_t number = table->first[start / WINDOW_SIZE]; number != NO_SYMBOL;
	     number = table->next[number]) {
		struct op_cursor entry = op_cursor_at(table->entries, number * entry_size);
		struct op_symbol_entry symbol = op_symbol_entry_take(&entry, reading->wide);
		const size_t at = symbol.name - start;
		const char *name = table->window + at;
		size_t length = strlen(name);

		__builtin_prefetch(
			op_cursor_at(table->entries, table->next[number] * entry_size).at);
		for (; at + length == size && start + size < table->strings->size;
		     length = strlen(name))
			if (!widen(reading->fd, table, start, &size))
				return false;
		table->names_size += OP_MIN(length + 1, size - at);
		if (table->names_size > MAX_NAMES_SIZE)
			return false;
		/* `strip -X` takes an assembler's own labels away. */
		if (length && at + length < size && (name[0] != '.' || name[1] != 'L'))
			add_symbol(reading, table->dynamic, &symbol, name, length);
	}
	return true;
}

/*
 * False if the table is over a limit, or cannot be read. Names lie in no order, and with all of
 * them in memory most of the time would go to page faults and to waiting for each name.
 */
static bool add_symbols(struct reading *reading, const struct op_section_header *section)
{
	if (section->link >= reading->nr_sections)
		return false;

	const struct op_section_header *strings = &reading->sections[section->link];

	if (section->size > MAX_TABLE_SIZE || strings->size > MAX_TABLE_SIZE - section->size)
		return false;

	op_autofree void *entries = load(reading->fd, section->offset, section->size);
	op_autofree uint32_t *next = reallocarray(
		NULL, section->size / op_symbol_entry_size(reading->wide) + 1, sizeof(*next));
	op_autofree char *window = malloc(strings->size + 1);
	struct table table = { strings, section->type == SHT_DYNSYM,
			       op_cursor_of(entries, section->size), .next = next,
			       .window = window };

	if (!entries || !next || !window)
		return false;
	list_symbols(reading, &table);
	for (uint64_t start = 0; start < strings->size; start += WINDOW_SIZE)
		if (!add_window(reading, &table, start))
			return false;
	return true;
}

/* A file has at most one table of each @type. */
static void add_table(struct reading *reading, uint32_t type)
{
	struct op_fingerprint before = reading->result;

	for (size_t i = 0; i < reading->nr_sections; i++) {
		if (reading->sections[i].type != type)
			continue;
		if (!add_symbols(reading, &reading->sections[i])) {
			reading->result = before;
			reading->result.parts[OP_PART_UNREAD] = 1;
		}
		return;
	}
}

/* The link is the section's last four bytes. */
static void add_link(struct reading *reading, const struct op_section_header *section)
{
	uint32_t crc;

	if (section->size > sizeof(crc) &&
	    op_file_pread(reading->fd, &crc, sizeof(crc),
			  section->offset + section->size - sizeof(crc)) == sizeof(crc))
		reading->result.parts[OP_PART_LINK_CRC] = le32toh(crc);
}

static void add_section(struct reading *reading, const struct op_section_header *section,
			const char *name)
{
	bool is_code = section->flags & SHF_EXECINSTR;

	if (is_code && section->size)
		add(reading, OP_PART_LAYOUT, hash_pair(0, section->address, section->size));
	if (section->type == SHT_NOBITS || !section->size || (section->flags & SHF_COMPRESSED))
		return;
	if (is_code)
		add(reading, OP_PART_OFFSETS, hash_pair(0, section->address, section->offset));
	if (is_code || !strcmp(name, ".gopclntab") || !strcmp(name, ".data.rel.ro.gopclntab"))
		add_sample(reading, OP_PART_CODE, section);
	else if (!strcmp(name, ".gnu_debugdata"))
		add_sample(reading, OP_PART_MINIDEBUG, section);
	else if (!strcmp(name, ".debug_line") || !strcmp(name, ".debug_str"))
		add_sample(reading, OP_PART_LINES, section);
	else if (!strcmp(name, ".gnu_debuglink"))
		add_link(reading, section);
}

/* The table of section headers, to be freed; or NULL. */
static struct op_section_header *load_sections(int fd, const struct op_file_header *header)
{
	const struct op_header_table *table = &header->sections;
	size_t size = (size_t)table->count * table->entry_size;

	if (table->count > MAX_SECTIONS || header->section_names >= table->count ||
	    table->entry_size != (header->wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr)))
		return NULL;

	op_autofree void *bytes = load(fd, table->offset, size);
	struct op_section_header *sections = bytes ? calloc(table->count, sizeof(*sections)) : NULL;
	struct op_cursor rest = op_cursor_of(bytes, size);

	for (size_t i = 0; sections && i < table->count; i++)
		op_section_header_parse(op_cursor_take(&rest, table->entry_size), header->wide,
					&sections[i]);
	return sections;
}

struct op_fingerprint op_fingerprint_of_file(int fd)
{
	op_autofree void *start = load(fd, 0, sizeof(Elf64_Ehdr));
	struct op_file_header header;

	if (!op_file_header_parse(op_cursor_of(start, sizeof(Elf64_Ehdr)), &header))
		return (struct op_fingerprint){ 0 };

	op_autofree struct op_section_header *sections = load_sections(fd, &header);

	if (!sections)
		return (struct op_fingerprint){ 0 };

	struct reading reading = { fd, header.wide, sections,
				   .nr_sections = header.sections.count };
	size_t names_size = OP_MIN(sections[header.section_names].size, MAX_SECTION_NAMES_SIZE);
	op_autofree void *names = load(fd, sections[header.section_names].offset, names_size);

	for (size_t i = 0; i < reading.nr_sections; i++) {
		struct op_cursor name =
			op_cursor_at(op_cursor_of(names, names_size), sections[i].name);

		add_section(&reading, &sections[i], op_cursor_string(&name));
	}
	add_table(&reading, SHT_DYNSYM);
	add_table(&reading, SHT_SYMTAB);
	return reading.result;
}

/* With fewer symbols, one of the two may be the other, stripped of just some. */
static bool are_renamed(const struct op_fingerprint *a, const struct op_fingerprint *b,
			enum op_fingerprint_part hash, enum op_fingerprint_part count)
{
	return op_fingerprints_differ(a, b, hash) && a->parts[count] == b->parts[count];
}

const char *op_fingerprint_conflict(const struct op_fingerprint *a, const struct op_fingerprint *b)
{
	if (op_fingerprints_differ(a, b, OP_PART_LAYOUT) ||
	    op_fingerprints_differ(a, b, OP_PART_CODE))
		return "other code";
	if (op_fingerprints_differ(a, b, OP_PART_DYNAMIC) ||
	    op_fingerprints_differ(a, b, OP_PART_MINIDEBUG) ||
	    are_renamed(a, b, OP_PART_GLOBALS, OP_PART_NR_GLOBALS) ||
	    are_renamed(a, b, OP_PART_LOCALS, OP_PART_NR_LOCALS))
		return "other symbols";
	return NULL;
}

uint64_t op_fingerprint_digest(const struct op_fingerprint *fingerprint)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < OP_NR_PARTS; i++)
		if (fingerprint->parts[i] && i != OP_PART_STAMP)
			digest = hash_pair(digest, i, fingerprint->parts[i]);
	return digest;
}
