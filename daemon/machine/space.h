// SPDX-License-Identifier: GPL-3.0-or-later
/* The executable memory of a process. */
#pragma once

#include "daemon/machine/binary.h"
#include "daemon/machine/memo.h"
#include "daemon/source/record.h"

/*
 * What one call of mmap() mapped, or a file that was found within that: see contents.h. Address
 * spaces share it, each seeing all of it or a part.
 */
struct op_region {
	unsigned references;
	enum op_image_kind kind; /* a file, the vDSO or anonymous */
	uint64_t start, end, offset;
	uint64_t device, inode;
	uint64_t mapped_ns;
	uint64_t certain_ns; /* other code may have been at these addresses until then */
	uint64_t checked_ns; /* without records, or for a copy: when it was last found there */

	struct op_region *cover; /* for a file that was found within another region: that one */
	bool may_change;	 /* it is a copy that can be written to, which leaves no record */
	bool has_members, lacks_members; /* as an archive; neither until that is known */

	/* Set at the first sample. */
	struct op_binary *binary;
	struct op_memo image;
	uint32_t image_tgid;

	char path[];
};

/* NULL when out of memory. */
struct op_region *op_region_new(const struct op_raw_map *map, uint64_t time_ns);
/* Both accept NULL. */
struct op_region *op_region_share(struct op_region *region);
void op_region_release(struct op_region *region);
OP_DEFINE_CLEANUP(struct op_region, op_region_release)

/* Whether it is memory of a kind that a program would copy its code into. */
bool op_region_may_be_copy(const struct op_region *region);

/* Once it has its binary: makes it anonymous if that turns out to be no program or library. */
void op_region_settle_kind(struct op_region *region);

static inline uint64_t op_region_offset(const struct op_region *region, uint64_t address)
{
	return address - region->start + region->offset;
}

struct op_mapping {
	uint64_t start, end;
	struct op_region *region;
};

/* Shared after a fork, until one side changes it. NULL is the empty space. */
struct op_space {
	unsigned references;
	OP_VEC(struct op_mapping) mappings; /* by address, and disjoint */
};

struct op_space *op_space_share(struct op_space *space);
void op_space_release(struct op_space *space);

/* Lays @region over whatever was there. False when out of memory. */
op_must_check bool op_space_map(struct op_space **space, struct op_region *region);
/* The same for any range. Without a region, it is left empty. */
op_must_check bool op_space_put(struct op_space **space, struct op_mapping mapping);

/* The position of the first mapping that ends above @address. */
static inline size_t op_space_search(const struct op_space *space, uint64_t address)
{
	size_t low = 0;

	for (size_t high = space->mappings.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (space->mappings.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The first mapping from position @at on, if it begins below @end; else NULL. */
static inline const struct op_mapping *op_space_at(const struct op_space *space, size_t at,
						   uint64_t end)
{
	return at < space->mappings.count && space->mappings.items[at].start < end
		       ? &space->mappings.items[at]
		       : NULL;
}

/* Declares @mapping as each one in turn that has an address from @from up to @to. */
// NOLINTBEGIN(bugprone-macro-parentheses): @mapping is a declarator
#define op_space_each(mapping, space, from, to)                                             \
	for (const struct op_mapping *mapping =                                             \
		     (space) ? op_space_at(space, op_space_search(space, from), to) : NULL; \
	     mapping; mapping = op_space_at(space, mapping - (space)->mappings.items + 1, to))
// NOLINTEND(bugprone-macro-parentheses)

/* The mapping that holds @address, or NULL. Valid until the space changes. */
static inline const struct op_mapping *op_space_find(const struct op_space *space, uint64_t address)
{
	if (!space)
		return NULL;

	size_t at = op_space_search(space, address);

	if (at == space->mappings.count || space->mappings.items[at].start > address)
		return NULL;
	return &space->mappings.items[at];
}
