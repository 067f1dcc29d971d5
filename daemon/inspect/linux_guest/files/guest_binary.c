// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/files/guest_binary.h"

#include "libop/store/slice.h"

#define NOT_ELF "it is not an ELF file"

static void destroy(struct op_binary *facts)
{
	struct op_guest_binary *binary = op_guest_binary_of(facts);

	op_known_names_clear(&binary->names, &(size_t){ 0 });
	op_cfi_free(binary->cfi);
	free(binary);
}

struct op_guest_binary *op_guest_binary_new(const char *path, const struct op_cached_file *source,
					    uint64_t vdso)
{
	const struct op_file_stamp *stamp = &source->stamp;
	size_t size = strlen(path) + 1;
	struct op_guest_binary *binary = calloc(1, sizeof(*binary) + size);

	if (!binary)
		return NULL;
	binary->facts = (struct op_binary){
		.path = memcpy(binary->path, path, size),
		.identity = { .device = stamp->device,
			      .inode = stamp->inode,
			      .size = stamp->size,
			      .mtime_ns = stamp->mtime_ns },
		.flags = OP_IMAGE_FOREIGN | (source->is_unlinked ? OP_IMAGE_DELETED : 0),
		.is_code = true,
		.was_put_off = true,
		.references = 1,
		.destroy = destroy,
	};
	binary->source = *source;
	binary->vdso = vdso;
	return binary;
}

static size_t fetch_vdso(struct op_sparse_file *file, uint64_t offset, void *to, size_t size)
{
	const struct op_cache_reader *reader = (const struct op_cache_reader *)file;
	struct op_guest_memory *memory = reader->view->memory;
	size_t got = op_guest_memory_read(memory, reader->source.mapping + offset, to, size);

	file->is_put_off = got < size && op_guest_memory_is_exhausted(memory);
	return got;
}

struct op_cache_reader op_guest_binary_reader(const struct op_guest_binary *binary,
					      const struct op_linux_view *view, size_t max_pages)
{
	struct op_cache_reader reader = op_page_cache_reader(view, &binary->source);

	reader.file.pages_left = max_pages;
	if (binary->vdso) {
		reader.file.fetch = fetch_vdso;
		reader.source.mapping = binary->vdso;
	}
	return reader;
}

void op_guest_binary_read_head(struct op_guest_binary *binary, struct op_sparse_file *file)
{
	if (binary->head_state != OP_ELF_UNREAD)
		return;
	binary->head_state = op_elf_read_head(file, &binary->head);
	binary->head.is_vdso = binary->vdso;
	binary->facts.identity.build_id = binary->head.build_id;
	binary->facts.was_put_off = binary->head_state == OP_ELF_UNREAD;
	binary->facts.is_code = binary->head_state != OP_ELF_NONE;
	if (!binary->facts.is_code)
		binary->facts.why_unnamed = NOT_ELF;
}

const char *op_guest_binary_why_unnamed(const struct op_guest_binary *binary, bool was_searched)
{
	if (binary->head_state == OP_ELF_NONE)
		return NOT_ELF;
	if (!was_searched && (binary->names.is_full || binary->verdict == OP_SEARCH_OVER_LIMIT))
		return "it has more symbols, or more sampled functions, than are read from a guest";
	if (!was_searched && binary->verdict == OP_SEARCH_INCOMPLETE)
		return "its symbol table, if it has one, was not in the guest's page cache";
	if (!was_searched)
		return "its symbols had not been read from the guest yet when these samples were "
		       "stored";
	if (binary->vdso)
		return "a vDSO has symbols only for the functions that it exports";
	return binary->is_stripped ? "the guest's file is stripped"
				   : "no function in the guest's file covers these addresses";
}
