// SPDX-License-Identifier: GPL-3.0-or-later
/* The file is read, not mapped: its owner could truncate a mapped file, and so kill us. */
#include "daemon/unwind/section.h"

#include <gelf.h>
#include <zlib.h>
#include <zstd.h>

#include "libutil/file.h"

#define SECTION_COST 512  /* libelf's memory for each, at most */
#define COMPRESSED_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

/* libelf allocates for each section as it opens a file, and the extended count has no bound. */
static bool has_extended_counts(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header = { 0 };

	if (op_file_pread(fd, &header, sizeof(header), 0) < 0)
		return true;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return (header.narrow.e_shoff && !header.narrow.e_shnum) ||
		       header.narrow.e_phnum == PN_XNUM;
	return (header.wide.e_shoff && !header.wide.e_shnum) || header.wide.e_phnum == PN_XNUM;
}

static void note_section(struct op_unwind_layout *layout, struct op_span name,
			 const GElf_Shdr *header)
{
	const struct op_file_range range = { header->sh_offset, header->sh_size, header->sh_addr };

	if (op_span_is(name, ".eh_frame_hdr")) {
		layout->index = range;
	} else if (op_span_is(name, ".eh_frame") && !layout->frames.size) {
		layout->frames = range;
	} else if (op_span_is(name, ".debug_frame")) {
		layout->debug_frames = range;
		layout->debug_packing =
			header->sh_flags & SHF_COMPRESSED ? OP_PACKED_ELF : OP_PACKED_NOT;
	} else if (op_span_is(name, ".zdebug_frame")) {
		layout->debug_frames = range;
		layout->debug_packing = OP_PACKED_GNU;
	} else if (op_span_eat(&name, ".plt") || op_span_is(name, ".iplt")) {
		op_code_ranges_add(&layout->stubs, range);
	}
}

/* False if their names are too costly to read. */
static bool read_sections(Elf *elf, uint64_t limit, struct op_unwind_layout *layout)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) || !names ||
	    !gelf_getshdr(elf_getscn(elf, names), &header))
		return true;
	if (header.sh_flags & SHF_COMPRESSED || header.sh_size > limit)
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (name)
			note_section(layout, op_span_of(name), &header);
	}
	return true;
}

static struct op_file_range range_of(const GElf_Phdr *segment)
{
	return (struct op_file_range){ segment->p_offset, segment->p_filesz, segment->p_vaddr };
}

/* Without sections, the entries are taken to reach from where the index says to a segment's end. */
static struct op_file_range frames_by_index(int fd, Elf *elf, struct op_file_range index)
{
	uint8_t bytes[8] = { 0 };
	struct op_cursor pointer = op_cursor_of(bytes + 4, 4);
	GElf_Phdr segment;

	if (!index.size || op_file_pread(fd, bytes, sizeof(bytes), index.offset) < 0)
		return (struct op_file_range){ 0 };

	uint64_t address = index.address + 4 + (int32_t)op_cursor_u32(&pointer);

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t at = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && at < segment.p_filesz)
			return (struct op_file_range){ segment.p_offset + at, segment.p_filesz - at,
						       address };
	}
	return (struct op_file_range){ 0 };
}

bool op_unwind_layout_read(int fd, uint64_t limit, struct op_unwind_layout *layout)
{
	GElf_Ehdr header;
	GElf_Phdr segment;

	elf_version(EV_CURRENT);

	Elf *elf = layout->elf = has_extended_counts(fd) ? NULL : elf_begin(fd, ELF_C_READ, NULL);

	if (!gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    (uint64_t)header.e_shnum * SECTION_COST > limit || !read_sections(elf, limit, layout))
		return false;
	layout->kind =
		(struct op_elf_kind){ header.e_ident[EI_CLASS] == ELFCLASS64, header.e_machine };
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			op_code_ranges_add(&layout->code, range_of(&segment));
		else if (segment.p_type == PT_GNU_EH_FRAME && !layout->index.size)
			layout->index = range_of(&segment);
	if (!layout->frames.size)
		layout->frames = frames_by_index(fd, elf, layout->index);
	return true;
}

void op_unwind_layout_free(struct op_unwind_layout *layout)
{
	elf_end(op_steal(layout->elf));
}

struct op_unwind_section op_unwind_section_read(int fd, struct op_file_range range, uint64_t limit)
{
	op_autofree void *bytes = range.size && range.size <= limit ? malloc(range.size) : NULL;

	if (!bytes || op_file_pread(fd, bytes, range.size, range.offset) != (ssize_t)range.size)
		return (struct op_unwind_section){ 0 };
	return (struct op_unwind_section){ op_steal(bytes), range.size, range.address };
}

/* Returns the method, as ELF numbers it. */
static uint32_t read_packing(struct op_cursor *in, struct op_elf_kind kind, enum op_packing packing,
			     uint64_t *ret_size)
{
	if (packing == OP_PACKED_GNU) {
		const void *magic = op_cursor_bytes(in, 4);

		*ret_size = __builtin_bswap64(op_cursor_u64(in));
		return magic && !memcmp(magic, "ZLIB", 4) ? ELFCOMPRESS_ZLIB : 0;
	}

	uint32_t method = op_cursor_u32(in);

	op_cursor_skip(in, kind.is_wide ? 4 : 0);
	*ret_size = kind.is_wide ? op_cursor_u64(in) : op_cursor_u32(in);
	op_cursor_skip(in, op_elf_kind_word_size(kind)); /* the alignment */
	return method;
}

static bool unpack(uint32_t method, struct op_cursor in, void *to, size_t size)
{
	uLongf got = size;

	if (method == COMPRESSED_ZSTD)
		return ZSTD_decompress(to, size, in.at, in.left) == size;
	return method == ELFCOMPRESS_ZLIB && uncompress(to, &got, in.at, in.left) == Z_OK &&
	       got == size;
}

/* libelf would allocate whatever size the section claims, and knows zstd only since 0.189. */
void op_unwind_section_unpack(struct op_unwind_section *section, struct op_elf_kind kind,
			      enum op_packing packing, uint64_t limit)
{
	if (packing == OP_PACKED_NOT)
		return;

	struct op_cursor in = op_cursor_of(section->bytes, section->size);
	uint64_t size;
	uint32_t method = read_packing(&in, kind, packing, &size);
	op_autofree void *bytes = !in.failed && size && size <= limit ? malloc(size) : NULL;
	bool is_unpacked = bytes && unpack(method, in, bytes, size);

	op_unwind_section_free(section);
	if (is_unpacked)
		*section = (struct op_unwind_section){ op_steal(bytes), size, 0 };
}

void op_unwind_section_free(struct op_unwind_section *section)
{
	free(op_steal(section->bytes));
	section->size = 0;
}
