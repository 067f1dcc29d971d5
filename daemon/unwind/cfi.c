// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/cfi.h"

#include <sys/stat.h>

#include "daemon/unwind/debug_frame.h"
#include "daemon/unwind/frame_table.h"
#include "daemon/unwind/go_frames.h"
#include "daemon/unwind/rule_cache.h"

/*
 * Long programs could keep the recorder from everyone's samples. So a binary may have this many
 * bytes of them run at a stretch, about a second's worth at worst, and earns some with each frame.
 */
#define MAX_CREDIT (64 << 20)
#define CREDIT_PER_FRAME 256

struct op_cfi {
	struct op_elf_kind kind;
	struct op_code_ranges code, stubs;
	/* Asked in this order. */
	struct op_go_frames go;
	struct op_frame_table frames, debug_frames;
	struct op_rule_cache cache;
	int64_t credit;
};

static const struct op_file_range *find_range(const struct op_code_ranges *ranges, uint64_t offset)
{
	for (size_t i = 0; i < ranges->count; i++)
		if (offset - ranges->items[i].offset < ranges->items[i].size)
			return &ranges->items[i];
	return NULL;
}

static void load_go(struct op_cfi *cfi, int fd, const struct op_unwind_layout *layout,
		    uint64_t room)
{
	struct stat status;

	if (!fstat(fd, &status))
		op_go_frames_read(&(struct op_go_file){ "", fd, layout->elf, status.st_size, room },
				  &cfi->go);
}

static void load_frames(struct op_cfi *cfi, int fd, const struct op_unwind_layout *layout,
			uint64_t room)
{
	const struct op_unwind_section index = op_unwind_section_read(fd, layout->index, room);

	op_frame_table_open(&cfi->frames, cfi->kind, index,
			    op_unwind_section_read(fd, layout->frames, room - index.size), room);
}

static void load_debug_frames(struct op_cfi *cfi, int fd, const struct op_unwind_layout *layout,
			      uint64_t room)
{
	struct op_unwind_section frames = op_unwind_section_read(fd, layout->debug_frames, room);

	op_unwind_section_unpack(&frames, cfi->kind, layout->debug_packing, room);

	const struct op_unwind_section index =
		op_debug_frame_convert(&frames, cfi->kind, &cfi->code);

	if (index.size)
		op_frame_table_open(&cfi->debug_frames, cfi->kind, index, frames, room);
	else
		op_unwind_section_free(&frames);
}

static struct op_cfi *unless_empty(struct op_cfi *cfi)
{
	if (op_cfi_size(cfi))
		return cfi;
	op_cfi_free(cfi);
	return NULL;
}

struct op_cfi *op_cfi_load(int fd, uint64_t limit)
{
	op_cleanup(op_unwind_layout_free) struct op_unwind_layout layout = { 0 };
	struct op_cfi *cfi =
		op_unwind_layout_read(fd, limit, &layout) ? malloc(sizeof(*cfi)) : NULL;

	if (!cfi)
		return NULL;
	*cfi = (struct op_cfi){ .kind = layout.kind,
				.code = layout.code,
				.stubs = layout.stubs,
				.credit = MAX_CREDIT };
	load_go(cfi, fd, &layout, limit);
	load_frames(cfi, fd, &layout, limit - op_cfi_size(cfi));
	if (!cfi->go.rows.count)
		load_debug_frames(cfi, fd, &layout, limit - op_cfi_size(cfi));
	return unless_empty(cfi);
}

/* It is empty when out of memory. */
static struct op_unwind_section copy_of(const struct op_unwind_section *section)
{
	void *bytes = section->size ? malloc(section->size) : NULL;

	if (!bytes)
		return (struct op_unwind_section){ 0 };
	return (struct op_unwind_section){ memcpy(bytes, section->bytes, section->size),
					   section->size, section->address };
}

struct op_cfi *op_cfi_of_sections(struct op_elf_kind kind, const struct op_code_ranges *code,
				  const struct op_unwind_section *index,
				  const struct op_unwind_section *frames)
{
	struct op_cfi *cfi = malloc(sizeof(*cfi));

	if (!cfi)
		return NULL;
	*cfi = (struct op_cfi){ .kind = kind, .code = *code, .credit = MAX_CREDIT };
	op_frame_table_open(&cfi->frames, kind, copy_of(index), copy_of(frames), UINT64_MAX);
	return unless_empty(cfi);
}

uint64_t op_cfi_size(const struct op_cfi *cfi)
{
	if (!cfi)
		return 0;
	return cfi->go.rows.count * sizeof(struct op_go_row) + op_frame_table_size(&cfi->frames) +
	       op_frame_table_size(&cfi->debug_frames);
}

void op_cfi_trim(struct op_cfi *cfi, size_t limit)
{
	if (cfi->cache.size > limit)
		op_rule_cache_free(&cfi->cache);
}

void op_cfi_free(struct op_cfi *cfi)
{
	if (!cfi)
		return;
	op_rule_cache_free(&cfi->cache);
	op_vec_free(&cfi->go.rows);
	op_frame_table_close(&cfi->frames);
	op_frame_table_close(&cfi->debug_frames);
	free(cfi);
}

/* For code whose return address lies @distance bytes above the stack pointer. */
static void set_distance(const struct op_cfi *cfi, int32_t distance, struct op_rule *rule)
{
	const struct op_x86_abi *abi = op_x86_abi(cfi->kind.is_wide);
	const int32_t word = (int32_t)abi->word_size;

	rule->cfa = (struct op_recipe){ .offset = distance + word,
					.kind = OP_RECIPE_IS_OFFSET,
					.reg = abi->sp };
	rule->saved[rule->nr_saved++] =
		(struct op_recipe){ .offset = -word, .kind = OP_RECIPE_AT_OFFSET, .reg = abi->ip };
}

static bool look_in_tables(struct op_cfi *cfi, uint64_t address, struct op_rule *rule)
{
	const struct op_go_row row = op_go_frames_find(&cfi->go, address);

	if (row.role == OP_GO_UNKNOWN)
		return op_frame_table_find(&cfi->frames, address, &cfi->credit, rule) ||
		       op_frame_table_find(&cfi->debug_frames, address, &cfi->credit, rule);
	set_distance(cfi, row.frame_size, rule);
	rule->is_outermost = row.role == OP_GO_ROOT;
	rule->is_signal_frame = row.role == OP_GO_INJECTED;
	rule->switches_stacks = row.role == OP_GO_STACK_SWITCH;
	rule->is_go = cfi->kind.is_wide;
	return true;
}

static const struct op_rule *derive(struct op_cfi *cfi, uint64_t offset)
{
	const struct op_file_range *segment = find_range(&cfi->code, offset);
	union op_rule_room room = { 0 };
	struct op_rule *rule = &room.rule;
	const bool is_described =
		segment && look_in_tables(cfi, offset - segment->offset + segment->address, rule);

	/* It may be afforded later. */
	if (!is_described && cfi->credit <= 0)
		return NULL;
	rule->is_plt = find_range(&cfi->stubs, offset);
	/* Not every linker describes its stubs. */
	if (rule->is_plt && !is_described)
		set_distance(cfi, 0, rule);
	return op_rule_cache_put(&cfi->cache, offset, is_described || rule->is_plt ? rule : NULL);
}

const struct op_rule *op_cfi_find(struct op_cfi *cfi, uint64_t offset)
{
	const struct op_rule *known;

	cfi->credit = OP_MIN(cfi->credit + CREDIT_PER_FRAME, MAX_CREDIT);
	return op_rule_cache_get(&cfi->cache, offset, &known) ? known : derive(cfi, offset);
}
