// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/x86/paging.h"

#include "libutil/cleanup.h"
#include "libutil/cursor.h"

#define PAGE_SHIFT 12
#define LEVEL_BITS 9
#define ENTRIES (1 << LEVEL_BITS)

#define PRESENT UINT64_C(1)
#define LARGE UINT64_C(0x80)
#define FRAME_BITS UINT64_C(0x000ffffffffff000)
#define NO_FRAME UINT64_MAX

static uint64_t entry_at(const uint8_t *table, size_t index)
{
	struct op_cursor entry = op_cursor_at(op_cursor_of(table, OP_GUEST_PAGE_SIZE), 8 * index);

	return op_cursor_u64(&entry);
}

static uint64_t frame_of(uint64_t entry)
{
	return (entry & FRAME_BITS) >> PAGE_SHIFT;
}

uint64_t op_page_root_frame(struct op_page_root root)
{
	return frame_of(root.cr3);
}

bool op_page_tables_are_twins(const uint8_t *first, const uint8_t *second)
{
	bool shared = false;

	for (size_t i = 0; i < ENTRIES / 2; i++) {
		if ((entry_at(first, i) ^ entry_at(second, i)) & (FRAME_BITS | PRESENT))
			return false;
		shared |= entry_at(first, i) & PRESENT;
	}
	return shared;
}

bool op_page_walker_init(struct op_page_walker *walker, const struct op_guest_space *space)
{
	unsigned top = space->root.five_levels ? 4 : 3;
	uint64_t pair[] = { frame_of(space->root.cr3), frame_of(space->root.cr3) - 1 };
	size_t wanted = !space->root.is_kernels && pair[0] % 2 ? 2 : 1;
	size_t got = space->frames.read(space->frames.arg, pair, wanted, walker->tables + top);

	if (got == 2 && op_page_tables_are_twins(walker->tables[top], walker->tables[top + 1]))
		memcpy(walker->tables[top], walker->tables[top + 1], OP_GUEST_PAGE_SIZE);
	walker->space = space;
	for (unsigned level = 0; level < OP_MAX_TABLE_LEVELS; level++)
		walker->frames[level] = level == top ? pair[0] : NO_FRAME;
	return got > 0;
}

static bool is_canonical(unsigned levels, uint64_t address)
{
	unsigned sign_bit = PAGE_SHIFT + LEVEL_BITS * levels - 1;

	return address >> sign_bit == 0 || address >> sign_bit == UINT64_MAX >> sign_bit;
}

bool op_page_translate(struct op_page_root root, op_entry_reader *read_entry, void *arg,
		       uint64_t address, uint64_t *ret)
{
	uint64_t page = address >> PAGE_SHIFT, frame = frame_of(root.cr3);
	unsigned levels = root.five_levels ? 5 : 4;

	if (!is_canonical(levels, address))
		return false;
	for (unsigned level = levels; level--;) {
		unsigned shift = LEVEL_BITS * level;
		uint64_t entry = read_entry(arg, level, frame, (page >> shift) % ENTRIES);

		if (!(entry & PRESENT))
			return false;
		frame = frame_of(entry);
		/* Pages are of 2 MB or 1 GB at most. The low bits of their frame are flags. */
		if (level && (entry & LARGE)) {
			uint64_t within = (UINT64_C(1) << shift) - 1;

			*ret = (frame & ~within) | (page & within);
			return level <= 2;
		}
	}
	*ret = frame;
	return true;
}

/* A table that cannot be read maps nothing, and is not asked for again. */
static uint64_t read_copied_entry(void *arg, unsigned level, uint64_t frame, size_t index)
{
	struct op_page_walker *walker = arg;
	const struct op_guest_frames *frames = &walker->space->frames;
	uint8_t *table = walker->tables[level];

	if (walker->frames[level] != frame && !frames->read(frames->arg, &frame, 1, table))
		memset(table, 0, OP_GUEST_PAGE_SIZE);
	walker->frames[level] = frame;
	return entry_at(table, index);
}

bool op_page_walker_translate(struct op_page_walker *walker, uint64_t address, uint64_t *ret)
{
	return op_page_translate(walker->space->root, read_copied_entry, walker, address, ret);
}

size_t op_page_walker_read_run(struct op_page_walker *walker, uint64_t address, void *to,
			       size_t count)
{
	const struct op_guest_frames *source = &walker->space->frames;
	uint64_t frames[ENTRIES];
	size_t mapped = 0;

	while (mapped < OP_MIN(count, ENTRIES) &&
	       op_page_walker_translate(walker, address + mapped * OP_GUEST_PAGE_SIZE,
					&frames[mapped]))
		mapped++;
	return mapped ? source->read(source->arg, frames, mapped, to) : 0;
}

size_t op_page_walker_read(struct op_page_walker *walker, uint64_t address, void *to, size_t size)
{
	uint8_t pages[8][OP_GUEST_PAGE_SIZE];
	size_t done = 0;

	if (address && size > -address)
		size = -address;
	while (done < size) {
		size_t skip = (address + done) % OP_GUEST_PAGE_SIZE;
		size_t part = OP_MIN(size - done, sizeof(pages) - skip);
		size_t wanted = (skip + part + OP_GUEST_PAGE_SIZE - 1) / OP_GUEST_PAGE_SIZE;
		size_t got = op_page_walker_read_run(walker, address + done - skip, pages, wanted);

		if (got < wanted)
			part = got ? got * OP_GUEST_PAGE_SIZE - skip : 0;
		memcpy((uint8_t *)to + done, (uint8_t *)pages + skip, part);
		done += part;
		if (got < wanted)
			break;
	}
	return done;
}

size_t op_guest_read(const struct op_guest_space *space, uint64_t address, void *to, size_t size)
{
	struct op_page_walker walker;

	if (!op_page_walker_init(&walker, space))
		return 0;
	return op_page_walker_read(&walker, address, to, size);
}
