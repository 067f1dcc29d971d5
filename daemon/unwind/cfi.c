// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/cfi.h"

#include <dwarf.h>
#include <sys/stat.h>

#include "daemon/unwind/debug_frame.h"
#include "daemon/unwind/frame_table.h"
#include "daemon/unwind/go_frames.h"
#include "libutil/arena.h"
#include "libutil/map.h"

#define MAX_RULES 32768 /* in the cache of one binary */
#define RULE_COST 64	/* in the map, at most */

struct op_cfi {
	struct op_elf_kind kind;
	struct op_code_ranges code, stubs;
	/* Asked in this order. */
	struct op_go_frames go;
	struct op_frame_table frames, debug_frames;
	uint64_t size; /* of those three */

	struct op_map rules; /* by offset; one that was not found maps to the op_cfi itself */
	struct op_arena arena;
	size_t cache_size; /* of those two */
};

static const struct op_file_range *find_range(const struct op_code_ranges *ranges, uint64_t offset)
{
	for (size_t i = 0; i < ranges->count; i++)
		if (offset - ranges->items[i].offset < ranges->items[i].size)
			return &ranges->items[i];
	return NULL;
}

static void open_table(struct op_cfi *cfi, struct op_frame_table *table,
		       const struct op_unwind_section *index,
		       const struct op_unwind_section *frames)
{
	if (op_frame_table_open(table, cfi->kind, index, frames))
		cfi->size += index->size + frames->size;
}

static void load_go(struct op_cfi *cfi, int fd, const struct op_unwind_layout *layout,
		    uint64_t room)
{
	struct stat status;

	if (!fstat(fd, &status) &&
	    op_go_frames_read(&(struct op_go_file){ "", fd, layout->elf, status.st_size, room },
			      &cfi->go))
		cfi->size += cfi->go.rows.count * sizeof(struct op_go_row);
}

static void load_frames(struct op_cfi *cfi, int fd, const struct op_unwind_layout *layout,
			uint64_t room)
{
	op_autosection struct op_unwind_section index =
		op_unwind_section_read(fd, layout->index, room);
	op_autosection struct op_unwind_section frames =
		op_unwind_section_read(fd, layout->frames, room - index.size);

	open_table(cfi, &cfi->frames, &index, &frames);
}

static void load_debug_frames(struct op_cfi *cfi, int fd, const struct op_unwind_layout *layout,
			      uint64_t room)
{
	op_autosection struct op_unwind_section frames =
		op_unwind_section_read(fd, layout->debug_frames, room);

	op_unwind_section_unpack(&frames, cfi->kind, layout->debug_packing, room);

	op_autosection struct op_unwind_section index =
		op_debug_frame_convert(&frames, cfi->kind, &cfi->code);

	if (index.size && index.size <= room - frames.size)
		open_table(cfi, &cfi->debug_frames, &index, &frames);
}

static struct op_cfi *unless_empty(struct op_cfi *cfi)
{
	if (cfi->size)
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
	*cfi = (struct op_cfi){ .kind = layout.kind, .code = layout.code, .stubs = layout.stubs };
	load_go(cfi, fd, &layout, limit);
	load_frames(cfi, fd, &layout, limit - cfi->size);
	if (!cfi->go.rows.count)
		load_debug_frames(cfi, fd, &layout, limit - cfi->size);
	return unless_empty(cfi);
}

struct op_cfi *op_cfi_of_sections(struct op_elf_kind kind, const struct op_code_ranges *code,
				  const struct op_unwind_section *index,
				  const struct op_unwind_section *frames)
{
	struct op_cfi *cfi = malloc(sizeof(*cfi));

	if (!cfi)
		return NULL;
	*cfi = (struct op_cfi){ .kind = kind, .code = *code };
	open_table(cfi, &cfi->frames, index, frames);
	return unless_empty(cfi);
}

uint64_t op_cfi_size(const struct op_cfi *cfi)
{
	return cfi ? cfi->size : 0;
}

static void forget_rules(struct op_cfi *cfi)
{
	op_map_free(&cfi->rules);
	op_arena_free(&cfi->arena);
	cfi->cache_size = 0;
}

void op_cfi_trim(struct op_cfi *cfi, size_t limit)
{
	if (cfi->cache_size > limit)
		forget_rules(cfi);
}

static void *allocate(struct op_cfi *cfi, size_t size)
{
	cfi->cache_size += size;
	return op_arena_alloc(&cfi->arena, size);
}

void op_cfi_free(struct op_cfi *cfi)
{
	if (!cfi)
		return;
	forget_rules(cfi);
	op_vec_free(&cfi->go.rows);
	op_frame_table_close(&cfi->frames);
	op_frame_table_close(&cfi->debug_frames);
	free(cfi);
}

static bool keep_ops(struct op_cfi *cfi, const Dwarf_Op *ops, size_t count,
		     struct op_recipe *recipe)
{
	void *copy = count <= UINT8_MAX ? allocate(cfi, count * sizeof(*ops)) : NULL;

	if (copy)
		recipe->ops = memcpy(copy, ops, count * sizeof(*ops));
	recipe->nr_ops = count;
	return copy != NULL;
}

static bool set_offset(struct op_recipe *recipe, Dwarf_Word offset)
{
	recipe->offset = (int32_t)offset;
	return recipe->offset == (int64_t)offset;
}

static bool read_cfa(struct op_cfi *cfi, Dwarf_Frame *frame, struct op_recipe *recipe)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return false;
	recipe->reg = ops->number;
	return (count == 1 && ops->atom == DW_OP_bregx && ops->number < OP_X86_NR_REGISTERS &&
		set_offset(recipe, ops->number2)) ||
	       keep_ops(cfi, ops, count, recipe);
}

/* A register that has no recipe keeps its value. Returns how many have one, or -1. */
static int read_saved(struct op_cfi *cfi, Dwarf_Frame *frame, int last,
		      struct op_recipe saved[OP_X86_NR_REGISTERS])
{
	int nr_saved = 0;

	for (int reg = 0; reg <= last; reg++) {
		struct op_recipe recipe = { .reg = reg };
		Dwarf_Op room[3], *ops;
		size_t count;

		if (dwarf_frame_register(frame, reg, room, &ops, &count))
			return -1;
		if (!count)
			continue;

		bool is_at_offset = count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
				    ops[1].atom == DW_OP_plus_uconst &&
				    set_offset(&recipe, ops[1].number);

		if (!is_at_offset && !keep_ops(cfi, ops, count, &recipe))
			return -1;
		saved[nr_saved++] = recipe;
	}
	return nr_saved;
}

static struct op_rule *convert(struct op_cfi *cfi, Dwarf_Frame *frame)
{
	struct op_recipe saved[OP_X86_NR_REGISTERS];
	bool is_signal_frame;
	/* On x86 the return address has the last column. */
	int last = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	int count =
		last >= 0 && last < OP_X86_NR_REGISTERS ? read_saved(cfi, frame, last, saved) : -1;
	struct op_rule *rule =
		count < 0 ? NULL : allocate(cfi, sizeof(*rule) + count * sizeof(*saved));

	if (!rule || !read_cfa(cfi, frame, &rule->cfa))
		return NULL;
	rule->is_outermost = !count || saved[count - 1].reg != last;
	rule->is_signal_frame = is_signal_frame;
	rule->nr_saved = count;
	memcpy(rule->saved, saved, count * sizeof(*saved));
	return rule;
}

/* The rule for code whose return address lies @distance bytes above the stack pointer. */
static struct op_rule *rule_at_distance(struct op_cfi *cfi, int32_t distance)
{
	const struct op_x86_abi *abi = op_x86_abi(cfi->kind.is_wide);
	const int32_t word = (int32_t)abi->word_size;
	struct op_rule *rule = allocate(cfi, sizeof(*rule) + sizeof(*rule->saved));

	if (!rule)
		return NULL;
	rule->cfa = (struct op_recipe){ .offset = distance + word, .reg = abi->sp };
	rule->saved[rule->nr_saved++] = (struct op_recipe){ .offset = -word, .reg = abi->ip };
	return rule;
}

static struct op_rule *convert_go(struct op_cfi *cfi, struct op_go_row row)
{
	struct op_rule *rule = rule_at_distance(cfi, row.frame_size);

	if (!rule)
		return NULL;
	rule->is_outermost = row.role == OP_GO_ROOT;
	rule->is_signal_frame = row.role == OP_GO_INJECTED;
	rule->switches_stacks = row.role == OP_GO_STACK_SWITCH;
	rule->is_go = cfi->kind.is_wide;
	return rule;
}

static struct op_rule *look_in_tables(struct op_cfi *cfi, uint64_t address)
{
	const struct op_go_row row = op_go_frames_find(&cfi->go, address);

	if (row.role != OP_GO_UNKNOWN)
		return convert_go(cfi, row);

	op_autofree Dwarf_Frame *frame =
		op_frame_table_find(&cfi->frames, address)
			?: op_frame_table_find(&cfi->debug_frames, address);

	return frame ? convert(cfi, frame) : NULL;
}

static struct op_rule *derive(struct op_cfi *cfi, uint64_t offset)
{
	const struct op_file_range *segment = find_range(&cfi->code, offset);
	struct op_rule *rule =
		segment ? look_in_tables(cfi, offset - segment->offset + segment->address) : NULL;

	if (!find_range(&cfi->stubs, offset))
		return rule;
	/* Not every linker describes its stubs. */
	rule = rule ?: rule_at_distance(cfi, 0);
	if (rule)
		rule->is_plt = true;
	return rule;
}

const struct op_rule *op_cfi_find(struct op_cfi *cfi, uint64_t offset)
{
	void *known = op_map_get(&cfi->rules, offset);

	if (known)
		return known == cfi ? NULL : known;
	if (cfi->rules.entries.count == MAX_RULES)
		forget_rules(cfi);

	struct op_rule *rule = derive(cfi, offset);

	cfi->cache_size += RULE_COST;
	return op_map_put(&cfi->rules, offset, rule ? (void *)rule : cfi) ? rule : NULL;
}
