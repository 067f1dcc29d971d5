// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/space.h"

#include "libutil/text.h"

/* Shared and huge anonymous memory is backed by files that no one can open. */
static bool is_nameless(const char *path)
{
	static const char *const prefixes[] = { "//", "/dev/zero", "/anon_hugepage", "/SYSV" };
	struct op_span rest = op_span_of(path);

	for (size_t i = 0; i < OP_ARRAY_SIZE(prefixes); i++)
		if (op_span_eat(&rest, prefixes[i]))
			return true;
	return *path != '/' && *path != '[';
}

struct op_region *op_region_new(const struct op_raw_map *map, uint64_t time_ns)
{
	const char *path = is_nameless(map->path) ? "anon" : map->path;
	size_t size = strlen(path) + 1;
	struct op_region *region = malloc(sizeof(*region) + size);

	if (!region)
		return NULL;
	*region = (struct op_region){
		.references = 1,
		.kind = *path == '/' ? OP_IMAGE_FILE : OP_IMAGE_ANON,
		.start = map->start,
		.end = map->end,
		.offset = *path == '/' ? map->offset : 0,
		.device = map->device,
		.inode = map->inode,
		.mapped_ns = time_ns,
	};
	if (!strcmp(path, "[vdso]"))
		region->kind = OP_IMAGE_VDSO;
	memcpy(region->path, path, size);
	return region;
}

struct op_region *op_region_share(struct op_region *region)
{
	if (region)
		region->references++;
	return region;
}

void op_region_release(struct op_region *region)
{
	while (region && !--region->references) {
		struct op_region *cover = region->cover;

		op_binary_release(region->binary);
		free(region);
		region = cover;
	}
}

bool op_region_may_be_copy(const struct op_region *region)
{
	struct op_span path = op_span_of(region->path);

	if (region->kind == OP_IMAGE_ANON)
		return !op_span_is(path, "[vsyscall]");
	/* A memfd, or a file of huge pages. */
	return op_span_eat_suffix(&path, OP_DELETED_SUFFIX);
}

/* Some JITs map their code twice, to write and to run it, and need a file for that. */
void op_region_settle_kind(struct op_region *region)
{
	if (!region->binary || region->binary->is_code || region->has_members)
		return;
	op_binary_release(op_steal(region->binary));
	region->kind = OP_IMAGE_ANON;
	region->offset = 0;
}

struct op_space *op_space_share(struct op_space *space)
{
	if (space)
		space->references++;
	return space;
}

void op_space_release(struct op_space *space)
{
	if (!space || --space->references)
		return;
	op_vec_each(mapping, &space->mappings)
		op_region_release(mapping->region);
	op_vec_free(&space->mappings);
	free(space);
}

/* Makes *@space ours alone, with room for a mapping that splits another. */
static bool prepare_change(struct op_space **space)
{
	struct op_space *shared = *space;
	size_t count = shared ? shared->mappings.count : 0;

	if (shared && shared->references == 1)
		return op_vec_reserve(&shared->mappings, count + 2);

	op_autofree struct op_space *own = calloc(1, sizeof(*own));

	if (!own || !op_vec_reserve(&own->mappings, count + 2) || !own->mappings.items)
		return false;
	own->references = 1;
	own->mappings.count = count;
	for (size_t i = 0; i < count; i++) {
		own->mappings.items[i] = shared->mappings.items[i];
		op_region_share(own->mappings.items[i].region);
	}
	op_space_release(shared);
	*space = op_steal(own);
	return true;
}

bool op_space_put(struct op_space **space, struct op_mapping mapping)
{
	if (mapping.start >= mapping.end)
		return true;
	if (!prepare_change(space))
		return false;

	struct op_mapping *items = (*space)->mappings.items, pieces[3];
	size_t count = (*space)->mappings.count, nr_pieces = 0;
	size_t first = op_space_search(*space, mapping.start), last = first;

	while (last < count && items[last].start < mapping.end)
		last++;
	if (first < last && items[first].start < mapping.start)
		pieces[nr_pieces++] = (struct op_mapping){ items[first].start, mapping.start,
							   items[first].region };
	if (mapping.region)
		pieces[nr_pieces++] = mapping;
	if (first < last && items[last - 1].end > mapping.end)
		pieces[nr_pieces++] = (struct op_mapping){ mapping.end, items[last - 1].end,
							   items[last - 1].region };

	for (size_t i = 0; i < nr_pieces; i++)
		op_region_share(pieces[i].region);
	for (size_t i = first; i < last; i++)
		op_region_release(items[i].region);
	memmove(items + first + nr_pieces, items + last, (count - last) * sizeof(*items));
	memcpy(items + first, pieces, nr_pieces * sizeof(*items));
	(*space)->mappings.count = count - (last - first) + nr_pieces;
	return true;
}

bool op_space_map(struct op_space **space, struct op_region *region)
{
	return op_space_put(space, (struct op_mapping){ region->start, region->end, region });
}
