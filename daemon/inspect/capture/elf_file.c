// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/elf_file.h"

#include <elf.h>

#include "libutil/file.h"

#define MAX_READS 1024
#define MAX_DYNAMIC_SIZE 8192

static size_t fetch(struct op_sparse_file *bytes, uint64_t offset, void *to, size_t size)
{
	const struct op_elf_file *file = (const struct op_elf_file *)bytes;
	ssize_t got = op_file_pread(file->fd, to, size, file->start + offset);

	return OP_MAX(got, 0);
}

bool op_elf_file_open(int fd, uint64_t start, struct op_elf_file *ret)
{
	struct stat status;

	if (fstat(fd, &status) || start >= (uint64_t)status.st_size)
		return false;
	*ret = (struct op_elf_file){
		.bytes = { fetch, status.st_size - start, MAX_READS },
		.fd = fd,
		.start = start,
	};
	return op_elf_read_head(&ret->bytes, &ret->head) == OP_ELF_FOUND;
}

/*
 * A position-independent program has the type of a library, and a library may have an interpreter,
 * as libc does. But linkers give only programs the flag, and the entry for debuggers.
 */
static enum op_binary_role role_of(struct op_elf_file *file)
{
	const struct op_elf_head *head = &file->head;
	uint8_t bytes[MAX_DYNAMIC_SIZE];

	if (head->type == ET_EXEC)
		return OP_ROLE_PROGRAM;

	struct op_cursor in = op_sparse_read(&file->bytes, head->dynamic.offset, bytes,
					     OP_MIN(head->dynamic.size, sizeof(bytes)));

	if (!in.left)
		return OP_ROLE_UNKNOWN;
	for (uint64_t tag; (tag = op_elf_word(head, &in)) != DT_NULL;) {
		uint64_t value = op_elf_word(head, &in);

		if (tag == DT_DEBUG || (tag == DT_FLAGS_1 && value & DF_1_PIE))
			return OP_ROLE_PROGRAM;
	}
	return OP_ROLE_LIBRARY;
}

static bool is_fragment(struct op_elf_file *file)
{
	const struct op_elf_head *head = &file->head;
	struct op_elf_section names;

	return head->sections_offset && (op_elf_section_at(&file->bytes, head, head->names_section,
							   &names) != OP_ELF_FOUND ||
					 names.type != SHT_STRTAB);
}

struct op_binary_outline op_elf_file_outline(struct op_elf_file *file)
{
	const struct op_elf_head *head = &file->head;
	struct op_binary_outline outline = { .role = role_of(file),
					     .machine = head->machine,
					     .is_wide = head->is_wide,
					     .is_fragment = is_fragment(file) };

	for (const struct op_elf_load *load = head->loads; load < head->loads + head->nr_loads;
	     load++) {
		uint64_t start = op_page_start(load->part.offset);

		if (!load->is_code || !load->part.size)
			continue;
		outline.code_start = outline.code_end ? OP_MIN(outline.code_start, start) : start;
		outline.code_end =
			OP_MAX(outline.code_end, op_page_end(load->part.offset + load->part.size));
	}
	return outline;
}

uint64_t op_elf_file_size(struct op_elf_file *file)
{
	const struct op_elf_head *head = &file->head;
	const size_t header_size = head->is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	uint64_t size =
		head->nr_sections ? head->sections_offset + head->nr_sections * header_size : 0;
	struct op_elf_section section;

	for (size_t i = 0; i < head->nr_loads; i++)
		size = OP_MAX(size, head->loads[i].part.offset + head->loads[i].part.size);
	/* Backwards, so that the sections that are likely to come last are among those read. */
	for (uint32_t i = head->nr_sections; i-- && !file->bytes.is_put_off;)
		if (op_elf_section_at(&file->bytes, head, i, &section) == OP_ELF_FOUND)
			size = OP_MAX(size, section.part.offset + section.part.size);
	return size;
}
