// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/procfs/originals.h"

#include "daemon/inspect/procfs/proc.h"

/* A walk through the mappings, in the order of their addresses. */
struct walk {
	struct op_process *process;
	struct op_region *file;	     /* the last mapping of a file, or NULL */
	uint64_t gap_start, gap_end; /* of the code that may be a copy, since then */
};

static void walk_free(struct walk *walk)
{
	op_region_release(walk->file);
}

/* @next is the mapping of a file after the gap, or NULL. */
static bool close_gap(struct walk *walk, struct op_region *next)
{
	struct op_region *before = walk->file, *original = NULL;
	uint64_t start = walk->gap_start, end = walk->gap_end;

	walk->gap_start = walk->gap_end = 0;
	/* Either the rest of a file follows, or only its start came before. */
	if (next && (next->offset || (before && before->inode == next->inode)))
		original = next;
	else if (before && !before->offset)
		original = before;
	/* What records have told is better than a guess. */
	if (!original || start == end || op_space_find(walk->process->covered, start))
		return true;
	return op_space_put(&walk->process->covered, (struct op_mapping){ start, end, original });
}

static bool take_mapping(struct walk *walk, const struct op_proc_map *shown, uint64_t now_ns)
{
	if (!shown->is_executable && *shown->map.path != '/')
		return true;

	op_cleanup(op_region_releasep) struct op_region *region =
		op_region_new(&shown->map, now_ns);

	if (!region)
		return false;
	if (shown->is_executable && op_region_may_be_copy(region) &&
	    !(walk->file && walk->file->inode == region->inode)) {
		walk->gap_start = walk->gap_end ? walk->gap_start : region->start;
		walk->gap_end = region->end;
		return true;
	}
	if (region->kind != OP_IMAGE_FILE)
		return true;
	if (!close_gap(walk, region))
		return false;
	op_region_release(walk->file);
	walk->file = op_steal(region);
	return true;
}

bool op_originals_guess(struct op_process *process, struct op_span maps, uint64_t now_ns)
{
	op_cleanup(walk_free) struct walk walk = { .process = process };
	char path[PATH_MAX];

	for (struct op_proc_map shown; op_proc_next_any_map(&maps, path, &shown);)
		if (!take_mapping(&walk, &shown, now_ns))
			return false;
	return close_gap(&walk, NULL);
}

static bool has_file_within(const struct op_space *space, uint64_t start, uint64_t end)
{
	op_space_each(mapping, space, start, end)
		if (mapping->region->kind == OP_IMAGE_FILE && !mapping->region->cover)
			return true;
	return false;
}

bool op_originals_check(struct op_process *process, struct op_span maps, uint64_t now_ns)
{
	char path[PATH_MAX];

	for (struct op_raw_map map; op_proc_next_map(&maps, path, &map);) {
		if (!has_file_within(process->space, map.start, map.end))
			continue;

		op_cleanup(op_region_releasep) struct op_region *region =
			op_region_new(&map, now_ns);

		if (!region)
			return false;
		/* No one knows since when it has been there. */
		region->certain_ns = now_ns;
		if (region->kind == OP_IMAGE_ANON && !op_process_map(process, region))
			return false;
	}
	return true;
}
