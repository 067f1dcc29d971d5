// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/files/page_cache.h"

#include <assert.h>

#include "libutil/clock.h"

#define MAX_BATCH 16	   /* pages that are mapped at once */
#define MAX_FOLIO_ORDER 11 /* a folio is a run of pages that is cached as one */
#define MAX_INDEX_BITS 64

/* The two lowest bits of an xarray's entry say what it is. A page has neither. */
#define ENTRY_KIND_MASK 3
#define ENTRY_INTERNAL 2
#define LOWEST_NODE 4096 /* lower internal entries are siblings, or marks such as "retry" */

static_assert(OP_SPARSE_PAGE_SIZE == OP_GUEST_PAGE_SIZE, "a hole is one page of the guest");

/* Unlike op_linux_get(), it tells a 0 from a failure. A field that the kernel lacks is 0. */
static bool read_field(const struct op_linux_view *view, uint64_t object, enum op_linux_field field,
		       uint64_t *ret)
{
	uint64_t failures = op_guest_memory_failures(view->memory);

	*ret = op_linux_get(view, object, field);
	return object && failures == op_guest_memory_failures(view->memory);
}

static bool read_mapping(const struct op_linux_view *view, uint64_t mapping,
			 struct op_cached_file *ret)
{
	uint64_t inode = op_linux_get(view, mapping, OP_MAPPING_HOST), super, seconds, links;
	struct op_file_stamp *stamp = &ret->stamp;

	if (!inode || !read_field(view, inode, OP_INODE_SUPER, &super) ||
	    !read_field(view, super, OP_SUPER_DEVICE, &stamp->device) ||
	    !read_field(view, inode, OP_INODE_NUMBER, &stamp->inode) ||
	    !read_field(view, inode, OP_INODE_GENERATION, &stamp->generation) ||
	    !read_field(view, inode, OP_INODE_SIZE, &stamp->size) ||
	    !read_field(view, inode, OP_INODE_MTIME_S, &seconds) ||
	    !read_field(view, inode, OP_INODE_MTIME_NS, &stamp->mtime_ns) ||
	    !read_field(view, inode, OP_INODE_LINKS, &links))
		return false;
	stamp->mtime_ns += seconds * OP_NS_PER_S;
	ret->mapping = mapping;
	ret->is_unlinked = !links && op_linux_has(view, OP_INODE_LINKS);
	return stamp->size <= INT64_MAX;
}

bool op_page_cache_identify(const struct op_linux_view *view, uint64_t file,
			    struct op_cached_file *ret)
{
	return read_mapping(view, op_linux_get(view, file, OP_FILE_MAPPING), ret);
}

static bool is_same_file(const struct op_cache_reader *reader)
{
	struct op_cached_file now;

	return read_mapping(reader->view, reader->source.mapping, &now) &&
	       !memcmp(&now.stamp, &reader->source.stamp, sizeof(now.stamp));
}

static bool is_internal(uint64_t entry)
{
	return (entry & ENTRY_KIND_MASK) == ENTRY_INTERNAL;
}

static bool is_node(uint64_t entry)
{
	return is_internal(entry) && entry > LOWEST_NODE;
}

/* An entry that covers several slots is in the first, and its siblings give that slot's number. */
static uint64_t read_slot(const struct op_linux_view *view, uint64_t node, uint64_t slot)
{
	uint64_t slots = op_linux_at(view, node, OP_XA_NODE_SLOTS);
	uint64_t entry = op_guest_memory_word(view->memory, slots + slot * sizeof(entry));

	if (is_internal(entry) && entry >> 2 < slot)
		return op_guest_memory_word(view->memory, slots + (entry >> 2) * sizeof(entry));
	return entry;
}

/* The first struct page of the folio that the xarray has at @index, or 0. */
static uint64_t find_folio(const struct op_linux_view *view, uint64_t mapping, uint64_t index)
{
	const uint64_t nr_slots = op_linux_size(view, OP_XA_NODE_SLOTS) / sizeof(uint64_t);
	uint64_t entry = op_linux_get(view, mapping, OP_MAPPING_PAGES);

	if (nr_slots < 2 || (index && !is_node(entry)))
		return 0;

	const unsigned bits_per_level = __builtin_ctzll(nr_slots);

	for (uint64_t above = MAX_INDEX_BITS, shift; is_node(entry); above = shift) {
		uint64_t node = entry - ENTRY_INTERNAL;

		if (!read_field(view, node, OP_XA_NODE_SHIFT, &shift) || shift >= above ||
		    (above != MAX_INDEX_BITS && shift + bits_per_level != above) ||
		    index >> shift >= nr_slots)
			return 0;
		entry = read_slot(view, node, index >> shift);
		index &= (UINT64_C(1) << shift) - 1;
	}
	return entry & ENTRY_KIND_MASK ? 0 : entry;
}

/* Where the kernel sees the contents of the file's page @index, or 0. */
static uint64_t find_page(const struct op_cache_reader *reader, uint64_t index)
{
	const struct op_linux_view *view = reader->view;
	const uint64_t struct_size = op_linux_size(view, OP_PAGE_STRUCT);
	const uint64_t up_to_date = view->layout->constants[OP_PAGE_UPTODATE_BIT];
	uint64_t folio = find_folio(view, reader->source.mapping, index), first;

	if (!folio || !struct_size || up_to_date >= 64 || folio < view->page_array ||
	    (folio - view->page_array) % struct_size ||
	    op_linux_get(view, folio, OP_PAGE_MAPPING) != reader->source.mapping ||
	    !(op_linux_get(view, folio, OP_PAGE_FLAGS) >> up_to_date & 1) ||
	    !read_field(view, folio, OP_PAGE_INDEX, &first))
		return 0;

	/* A folio is aligned to its size, both in the file and in memory. */
	uint64_t frame = (folio - view->page_array) / struct_size;
	unsigned max_order = __builtin_ctzll(frame | first | 1 << MAX_FOLIO_ORDER);

	if ((index - first) >> max_order)
		return 0;
	return view->direct_map + (frame + index - first) * OP_GUEST_PAGE_SIZE;
}

/* The guest may take a page for something else at any time, so each is looked up again after. */
static size_t fetch_batch(const struct op_cache_reader *reader, uint64_t offset, uint8_t *to,
			  size_t size)
{
	struct op_guest_memory *memory = reader->view->memory;
	const uint64_t first = offset / OP_GUEST_PAGE_SIZE, skipped = offset % OP_GUEST_PAGE_SIZE;
	const size_t wanted = OP_MIN((skipped + size - 1) / OP_GUEST_PAGE_SIZE + 1, MAX_BATCH);
	uint8_t pages[MAX_BATCH * OP_GUEST_PAGE_SIZE];
	uint64_t addresses[MAX_BATCH];
	size_t count = 0, good = 0;

	while (count < wanted && (addresses[count] = find_page(reader, first + count)))
		count++;
	/* Small reads tend to come back to their page, so that one stays mapped. */
	if (count && wanted == 1)
		count = op_guest_memory_read(memory, *addresses + skipped, pages + skipped, size) ==
			size;
	else if (count)
		count = op_guest_memory_gather(memory, addresses, count, pages);
	while (good < count && find_page(reader, first + good) == addresses[good])
		good++;
	if (!good || !is_same_file(reader))
		return 0;
	size = OP_MIN(size, good * OP_GUEST_PAGE_SIZE - skipped);
	memcpy(to, pages + skipped, size);
	return size;
}

static size_t fetch(struct op_sparse_file *file, uint64_t offset, void *to, size_t size)
{
	const struct op_cache_reader *reader = (const struct op_cache_reader *)file;
	size_t done = 0;

	for (size_t got = is_same_file(reader); got && done < size; done += got)
		got = fetch_batch(reader, offset + done, (uint8_t *)to + done, size - done);
	file->is_put_off = done < size && op_guest_memory_is_exhausted(reader->view->memory);
	return done;
}

struct op_cache_reader op_page_cache_reader(const struct op_linux_view *view,
					    const struct op_cached_file *source)
{
	return (struct op_cache_reader){ { .fetch = fetch, .size = source->stamp.size },
					 view,
					 *source };
}
