// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Damage to the page cache of a guest's file. Each 12 bytes are one change: which structure, which
 * word in it, and a number to add to the address of which other structure, or to 0.
 */
#include "daemon/inspect/linux_guest/files/page_cache.h"
#include "tests/fuzz/harness/fuzz.h"
#include "tests/unit/fake_page_cache.h"

#define PAGE OP_GUEST_PAGE_SIZE
#define NR_PAGES 72
#define CHANGE_SIZE 12
#define MAX_CHANGES 32
#define WORDS_PER_OBJECT 72

enum {
	FILE_STRUCT,
	MAPPING,
	INODE,
	ROOT,
	LEAF,
	SMALL_PAGE,
	FOLIO,
	NR_OBJECTS
};

struct guest {
	struct fake_linux *fake;
	uint64_t objects[NR_OBJECTS + 1]; /* the last is 0 */
};

static struct guest make_guest(void)
{
	static const uint8_t contents[NR_PAGES * PAGE];
	struct fake_linux *fake = fake_linux_new(OP_DOMAIN_PVH);
	const struct fake_file file = fake_file_new(fake, 1, contents, sizeof(contents));
	const uint64_t page = fake_file_cache(&file, 0, 0), folio = fake_file_cache(&file, 4, 2);
	const uint64_t root = op_linux_get(&fake->view, file.mapping, OP_MAPPING_PAGES) - 2;
	const uint64_t leaf = op_linux_get(&fake->view, root, OP_XA_NODE_SLOTS) - 2;

	fake_file_cache(&file, 64, 3);
	return (struct guest){ fake,
			       { file.file, file.mapping, file.inode, root, leaf, page, folio } };
}

static void read_file(const struct guest *guest)
{
	struct op_cached_file source;
	uint8_t bytes[3 * PAGE];

	if (!op_page_cache_identify(&guest->fake->view, guest->objects[FILE_STRUCT], &source))
		return;

	struct op_cache_reader reader = op_page_cache_reader(&guest->fake->view, &source);

	reader.file.pages_left = SIZE_MAX;
	for (uint64_t offset = 0; offset < source.stamp.size; offset = 2 * offset + 1) {
		size_t size = offset % 3 ? sizeof(bytes) : 1;
		size_t got = op_sparse_read(&reader.file, offset, bytes, size).left;

		FUZZ_CHECK(got <= size && got <= source.stamp.size - offset);
	}
	FUZZ_CHECK(!reader.file.is_put_off);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct guest guest = make_guest();
	struct op_cursor in = op_cursor_of(data, OP_MIN(size, MAX_CHANGES * CHANGE_SIZE));

	while (in.left >= CHANGE_SIZE) {
		uint64_t object = guest.objects[op_cursor_u8(&in) % NR_OBJECTS];
		uint64_t word = op_cursor_u16(&in) % WORDS_PER_OBJECT;
		uint64_t base = guest.objects[op_cursor_u8(&in) % (NR_OBJECTS + 1)];

		fake_write_word(guest.fake, object + word * sizeof(word),
				base + op_cursor_u64(&in));
	}
	read_file(&guest);
	fake_linux_free(guest.fake);
	return 0;
}
