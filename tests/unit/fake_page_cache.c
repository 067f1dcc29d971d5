// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/fake_page_cache.h"

#define PAGE OP_GUEST_PAGE_SIZE
#define LEVEL_BITS 6
#define NR_SLOTS (1 << LEVEL_BITS)
#define INTERNAL 2

struct fake_file fake_file_new(struct fake_linux *fake, uint64_t number, const void *bytes,
			       size_t size)
{
	struct fake_file file = { fake, .bytes = bytes, .size = size };
	uint64_t super = fake_object(fake);

	file.file = fake_object(fake);
	file.mapping = fake_object(fake);
	file.inode = fake_object(fake);
	fake_set(fake, file.file, OP_FILE_MAPPING, file.mapping);
	fake_set(fake, file.mapping, OP_MAPPING_HOST, file.inode);
	fake_set(fake, file.inode, OP_INODE_NUMBER, number);
	fake_set(fake, file.inode, OP_INODE_LINKS, 1);
	fake_set(fake, file.inode, OP_INODE_SIZE, size);
	fake_set(fake, file.inode, OP_INODE_MTIME_S, 7);
	fake_set(fake, file.inode, OP_INODE_MTIME_NS, 9);
	fake_set(fake, file.inode, OP_INODE_SUPER, super);
	fake_set(fake, super, OP_SUPER_DEVICE, 3);
	return file;
}

/* The slots of the node that the word at @place points to, which is made if need be. */
static uint64_t slots_below(struct fake_linux *fake, uint64_t place, unsigned shift)
{
	uint64_t entry = op_guest_memory_word(fake->view.memory, place);

	if (!entry) {
		entry = fake_object(fake) + INTERNAL;
		fake_set(fake, entry - INTERNAL, OP_XA_NODE_SHIFT, shift);
		fake_write_word(fake, place, entry);
	}
	return op_linux_at(&fake->view, entry - INTERNAL, OP_XA_NODE_SLOTS);
}

/* The tree is as high as the whole file needs, so a file of one page has no node. */
void fake_file_store(const struct fake_file *file, uint64_t index, unsigned order, uint64_t entry)
{
	uint64_t place = op_linux_at(&file->fake->view, file->mapping, OP_MAPPING_PAGES), slot = 0;
	unsigned shift = 0;

	while ((file->size - 1) / PAGE >> shift)
		shift += LEVEL_BITS;
	while (shift > order) {
		shift -= LEVEL_BITS;
		slot = (index >> shift) % NR_SLOTS;
		place = slots_below(file->fake, place, shift) + slot * sizeof(entry);
	}
	fake_write_word(file->fake, place, entry);
	for (uint64_t sibling = 1; sibling < 1u << (order - shift); sibling++)
		fake_write_word(file->fake, place + sibling * sizeof(entry), slot << 2 | INTERNAL);
}

uint64_t fake_file_cache(const struct fake_file *file, uint64_t index, unsigned order)
{
	struct fake_linux *fake = file->fake;
	const size_t size = (size_t)PAGE << order, offset = index * PAGE;
	uint64_t contents = fake_alloc(fake, size), page = fake_page_of(fake, contents);

	fake_write(fake, contents, file->bytes + offset, OP_MIN(size, file->size - offset));
	fake_set(fake, page, OP_PAGE_FLAGS, 1 << fake->layout.constants[OP_PAGE_UPTODATE_BIT]);
	fake_set(fake, page, OP_PAGE_MAPPING, file->mapping);
	fake_set(fake, page, OP_PAGE_INDEX, index);
	fake_file_store(file, index, order, page);
	return page;
}

void fake_file_cache_all(const struct fake_file *file)
{
	for (uint64_t index = 0; index * PAGE < file->size; index++)
		fake_file_cache(file, index, 0);
}
