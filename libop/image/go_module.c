// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Since Go 1.5 the runtime has a record, moduledata, that points to the table and bounds the code.
 * It has no symbol either, but begins with slices of the table, which no other data looks like.
 */
#include "libop/image/go_module.h"

#include "libutil/file.h"

#define HEADER_SIZE 8 /* the magic number, two zeros, and the sizes of instructions and words */
#define LONGEST_HEADER 256
#define MAX_CANDIDATES 64
#define MAX_SEGMENTS 256

/* Positions in moduledata, in words. A slice takes three: its address, length and capacity. */
enum {
	OLD_TABLE = 0,
	OLD_FUNCTIONS = 3,
	OLD_FIRST_PC = 10,

	NEW_HEADER = 0,
	NEW_NAMES = 1,
	NEW_UNITS = 4,
	NEW_RECORDS = 13,
	NEW_FIRST_PC = 20,
	NR_WORDS = 22,
};

/* A part of the file that is loaded. */
struct extent {
	uint64_t address, offset, size;
};

struct binary {
	const struct op_go_file *file;
	GElf_Ehdr header;
	size_t section_names;
};

static unsigned word_size_of(const struct binary *binary)
{
	return binary->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

static Elf_Scn *find_section(const struct binary *binary, const char *wanted, GElf_Shdr *ret)
{
	Elf *elf = binary->file->elf;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, ret)
					   ? elf_strptr(elf, binary->section_names, ret->sh_name)
					   : NULL;

		if (name && !strcmp(name, wanted))
			return section;
	}
	return NULL;
}

/* Steps *@index, 0 at first, past the next segment that is loaded. False after the last. */
static bool next_segment(const struct binary *binary, int *index, GElf_Phdr *ret)
{
	while (*index < MAX_SEGMENTS && gelf_getphdr(binary->file->elf, (*index)++, ret))
		if (ret->p_type == PT_LOAD)
			return true;
	return false;
}

static bool is_relative(const struct binary *binary, const GElf_Rela *relocation)
{
	uint32_t type = GELF_R_TYPE(relocation->r_info);

	return (binary->header.e_machine == EM_X86_64 && type == R_X86_64_RELATIVE) ||
	       (binary->header.e_machine == EM_AARCH64 && type == R_AARCH64_RELATIVE);
}

/* lld leaves a pointer 0 in the file, and has its value only in the relocation. */
static void relocate(const struct binary *binary, struct extent extent, uint8_t *bytes)
{
	GElf_Shdr header;
	GElf_Rela relocation;
	Elf_Scn *section = find_section(binary, ".rela.dyn", &header);
	Elf_Data *table =
		section && header.sh_type == SHT_RELA && header.sh_size <= binary->file->limit
			? elf_getdata(section, NULL)
			: NULL;

	for (int i = 0; table && gelf_getrela(table, i, &relocation); i++) {
		uint64_t at = relocation.r_offset - extent.address;
		uint64_t value = htole64(relocation.r_addend);

		if (is_relative(binary, &relocation) && at < extent.size &&
		    extent.size - at >= word_size_of(binary))
			memcpy(bytes + at, &value, word_size_of(binary));
	}
}

/* Sets *@ret to a copy, or to NULL if the file does not hold @extent. */
static struct op_error *load(const struct binary *binary, struct extent extent, uint8_t **ret)
{
	*ret = NULL;
	if (!extent.size || extent.size > OP_MIN(binary->file->size, binary->file->limit))
		return NULL;

	op_autofree uint8_t *bytes = malloc(extent.size);

	OP_TRY_ALLOC(bytes);
	if (op_file_pread(binary->file->fd, bytes, extent.size, extent.offset) !=
	    (ssize_t)extent.size)
		return NULL;
	relocate(binary, extent, bytes);
	*ret = op_steal(bytes);
	return NULL;
}

static bool find_offset(const struct binary *binary, struct extent *extent)
{
	GElf_Phdr segment;

	for (int i = 0; next_segment(binary, &i, &segment);) {
		uint64_t into = extent->address - segment.p_vaddr;

		extent->offset = segment.p_offset + into;
		if (into < segment.p_filesz && extent->size <= segment.p_filesz - into)
			return true;
	}
	return false;
}

static bool read_layout(const struct binary *binary, uint64_t offset, enum op_go_layout *ret)
{
	static const uint32_t magics[] = { [OP_GO_1_2] = 0xfffffffb,
					   [OP_GO_1_16] = 0xfffffffa,
					   [OP_GO_1_18] = 0xfffffff0,
					   [OP_GO_1_20] = 0xfffffff1 };
	uint8_t bytes[HEADER_SIZE] = { 0 };
	struct op_cursor in = op_cursor_of(bytes, sizeof(bytes));

	op_file_pread(binary->file->fd, bytes, sizeof(bytes), offset);

	uint32_t magic = op_cursor_u32(&in);

	if (op_cursor_u16(&in) || !op_cursor_u8(&in) || op_cursor_u8(&in) != word_size_of(binary))
		return false;
	for (*ret = 0; *ret < OP_ARRAY_SIZE(magics); ++*ret)
		if (magic == magics[*ret])
			return true;
	return false;
}

static bool is_full_slice(const uint64_t *slice)
{
	return slice[0] && slice[1] && slice[1] == slice[2];
}

/* Whether @words begin as moduledata does. If so, sets where its table would be. */
static bool may_be_record(const uint64_t *words, unsigned word_size, struct extent *ret_table)
{
	if (is_full_slice(words + OLD_TABLE) && is_full_slice(words + OLD_FUNCTIONS) &&
	    words[OLD_FUNCTIONS] == words[OLD_TABLE] + HEADER_SIZE + word_size) {
		*ret_table = (struct extent){ words[OLD_TABLE], .size = words[OLD_TABLE + 1] };
		return true;
	}
	*ret_table = (struct extent){ words[NEW_HEADER], .size = words[NEW_RECORDS] +
								 words[NEW_RECORDS + 1] -
								 words[NEW_HEADER] };
	return is_full_slice(words + NEW_NAMES) && is_full_slice(words + NEW_UNITS) &&
	       is_full_slice(words + NEW_RECORDS) &&
	       words[NEW_NAMES] - words[NEW_HEADER] <= LONGEST_HEADER;
}

static struct op_error *search(const struct binary *binary, struct extent data,
			       struct op_go_module *module)
{
	const unsigned word_size = module->word_size;
	op_autofree uint8_t *bytes = NULL;
	uint64_t words[NR_WORDS] = { 0 }; /* the last that were read */
	unsigned candidates = 0;
	struct extent table;

	OP_TRY(load(binary, data, &bytes));

	struct op_cursor in =
		op_cursor_at(op_cursor_of(bytes, data.size), -data.address % word_size);

	while (in.left && candidates < MAX_CANDIDATES) {
		memmove(words, words + 1, sizeof(words) - sizeof(*words));
		words[NR_WORDS - 1] = op_go_word(&in, word_size);
		if (!may_be_record(words, word_size, &table) || !find_offset(binary, &table))
			continue;
		candidates++;
		if (!read_layout(binary, table.offset, &module->layout))
			continue;

		const uint64_t *bounds =
			words + (module->layout == OP_GO_1_2 ? OLD_FIRST_PC : NEW_FIRST_PC);

		module->first_pc = bounds[0];
		module->end_pc = bounds[1];
		module->size = table.size;
		return load(binary, table, &module->table);
	}
	return NULL;
}

static struct extent extent_of(const GElf_Shdr *section)
{
	return (struct extent){ section->sh_addr, section->sh_offset,
				section->sh_type == SHT_NOBITS ? 0 : section->sh_size };
}

static struct op_error *search_segments(const struct binary *binary, struct op_go_module *module)
{
	uint64_t room = binary->file->size; /* segments may overlap */
	GElf_Phdr segment;

	for (int i = 0; !module->table && next_segment(binary, &i, &segment);) {
		struct extent data = { segment.p_vaddr, segment.p_offset, segment.p_filesz };

		if (!(segment.p_flags & PF_W) || data.size > room)
			continue;
		room -= data.size;
		OP_TRY(search(binary, data, module));
	}
	return NULL;
}

/* A file may have lost its sections, or their names: LLVM 14's strip garbles those of Go. */
static bool may_be_go(const struct binary *binary)
{
	Elf *elf = binary->file->elf;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		char owner[sizeof("Go")];

		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE &&
		    op_file_pread(binary->file->fd, owner, sizeof(owner),
				  header.sh_offset + sizeof(Elf32_Nhdr)) == sizeof(owner) &&
		    !memcmp(owner, "Go", sizeof(owner)))
			return true;
	}
	return !elf_nextscn(elf, NULL);
}

static struct op_error *find(const struct binary *binary, struct op_go_module *module)
{
	/* Only Go has these, and an external linker keeps them. */
	static const char *const homes[] = { ".go.module", ".noptrdata" };
	GElf_Shdr section;

	module->word_size = word_size_of(binary);
	if (binary->header.e_type == ET_REL || binary->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return NULL;
	for (size_t i = 0; i < OP_ARRAY_SIZE(homes) && !module->table; i++)
		if (find_section(binary, homes[i], &section))
			OP_TRY(search(binary, extent_of(&section), module));
	if (!module->table && may_be_go(binary))
		OP_TRY(search_segments(binary, module));
	if (module->table || !find_section(binary, ".gopclntab", &section))
		return NULL;
	if (!read_layout(binary, section.sh_offset, &module->layout))
		return op_error_new(OP_ERR_CORRUPT,
				    "the .gopclntab of %s is damaged, or of a later release of Go; "
				    "build it without -ldflags=-s",
				    binary->file->path);
	module->first_pc = module->end_pc = 0;
	module->size = extent_of(&section).size;
	return load(binary, extent_of(&section), &module->table);
}

struct op_error *op_go_module_find(const struct op_go_file *file, struct op_go_module *module)
{
	struct binary binary = { .file = file };

	if (elf_getshdrstrndx(file->elf, &binary.section_names))
		binary.section_names = SHN_UNDEF;
	return gelf_getehdr(file->elf, &binary.header) ? find(&binary, module) : NULL;
}
