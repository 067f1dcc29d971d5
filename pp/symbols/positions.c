// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/positions.h"

#include <dwarf.h>

#include "libutil/buffer.h"
#include "libutil/map_guard.h"
#include "pp/symbols/bare_lines.h"
#include "pp/symbols/dwarf.h"

#define MAX_NESTING 512

/* A walk through one compilation unit. */
struct walk {
	struct op_positions *lines;
	Dwarf_Die unit;
	struct op_skeleton skeleton;
	struct op_split_file
		*split;	     /* set while the entries are those of the skeleton's split unit */
	bool starts_at_zero; /* else code at address 0 is code that the linker threw away */
	bool out_of_memory;
};

/* The wanted addresses in the ranges of an entry. Set @die, and zero the rest. */
struct coverage {
	Dwarf_Die *die;
	ptrdiff_t offset;
	Dwarf_Addr base, end;
	struct op_split_ranges split;
	size_t next;
};

static bool next_range(const struct walk *walk, struct coverage *coverage, Dwarf_Addr *ret_start)
{
	if (walk->split)
		return op_split_ranges_next(&coverage->split, &walk->skeleton, walk->split,
					    coverage->die, ret_start, &coverage->end);
	coverage->offset = dwarf_ranges(coverage->die, coverage->offset, &coverage->base, ret_start,
					&coverage->end);
	return coverage->offset > 0;
}

static bool next_covered(const struct walk *walk, struct coverage *coverage, size_t *ret)
{
	const struct op_addresses *wanted = walk->lines->wanted;

	while (coverage->next == wanted->list.count ||
	       wanted->list.items[coverage->next] >= coverage->end) {
		Dwarf_Addr start;

		if (!next_range(walk, coverage, &start))
			return false;
		coverage->next = start || walk->starts_at_zero ? op_addresses_from(wanted, start)
							       : wanted->list.count;
	}
	*ret = coverage->next++;
	return true;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *keep(struct walk *walk, const char *text)
{
	const char *kept = op_strings_intern(&walk->lines->strings, text);

	walk->out_of_memory |= !kept;
	return kept;
}

static struct op_position make_position(struct walk *walk, const char *file, uint64_t line)
{
	op_autobuffer struct op_buffer path = { 0 };

	if (!file || !line || line > UINT32_MAX)
		return (struct op_position){ 0 };
	if (file[0] == '/' && !walk->lines->root)
		return (struct op_position){ keep(walk, file), line };
	if (walk->lines->root)
		op_buffer_puts(&path, walk->lines->root->prefix);

	/* libdw has put the compiler's folder in front of some relative paths, but not of all. */
	const char *folder = string_attribute(&walk->unit, DW_AT_comp_dir) ?: "";
	size_t length = strlen(folder);

	if (file[0] != '/' && length && (strncmp(file, folder, length) != 0 || file[length] != '/'))
		op_buffer_printf(&path, "%s/", folder);
	op_buffer_puts(&path, file);
	walk->out_of_memory |= path.failed;
	return (struct op_position){ keep(walk, op_buffer_text(&path)), line };
}

static struct op_position position_of_row(struct walk *walk, Dwarf_Line *row)
{
	int line = 0;

	dwarf_lineno(row, &line);
	return make_position(walk, dwarf_linesrc(row, NULL, NULL), line);
}

static Dwarf_Addr address_of_row(Dwarf_Lines *rows, size_t index)
{
	Dwarf_Addr address = 0;

	dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
	return address;
}

/*
 * Of several rows for one address, the last is the instruction's. The first statement among them is
 * the function's own line, which comes before that of any code inlined at its very start.
 */
static Dwarf_Line *first_statement(Dwarf_Lines *rows, size_t count, Dwarf_Addr address)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (address_of_row(rows, middle) < address)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count && address_of_row(rows, low) == address; low++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, low);
		bool is_statement = false, is_end = false;

		dwarf_linebeginstatement(row, &is_statement);
		dwarf_lineendsequence(row, &is_end);
		if (is_statement && !is_end)
			return row;
	}
	return NULL;
}

/* Returns whether the unit has any wanted address. */
static bool find_rows(struct walk *walk)
{
	struct coverage coverage = { .die = &walk->unit };
	bool any = false;
	Dwarf_Lines *rows;
	size_t count;

	for (size_t i; next_covered(walk, &coverage, &i); any = true) {
		uint64_t address = walk->lines->wanted->list.items[i];
		struct op_source_line *found = &walk->lines->found[i];
		Dwarf_Line *row, *first;

		if (found->position.file || dwarf_getsrclines(&walk->unit, &rows, &count) ||
		    !(row = dwarf_getsrc_die(&walk->unit, address)))
			continue;
		first = first_statement(rows, count, address);
		found->position = position_of_row(walk, row);
		found->entry =
			first && first != row ? position_of_row(walk, first) : found->position;
	}
	return any;
}

/*
 * A file's number counts in the unit of the attribute, which after LTO or dwz is another one. A
 * split unit shares the files of its skeleton.
 */
static struct op_position position_attribute(struct walk *walk, Dwarf_Die *die, unsigned file_name,
					     unsigned line_name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	Dwarf_Die unit = walk->unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, line_name, &attribute), &line) ||
	    dwarf_formudata(dwarf_attr_integrate(die, file_name, &attribute), &file) ||
	    (!walk->split &&
	     !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL)) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return (struct op_position){ 0 };
	return make_position(walk, dwarf_filesrc(files, file, NULL, NULL), line);
}

/* Returns the new inlining, or OP_NONE if @die has no wanted address or no name. */
static uint32_t add_inlining(struct walk *walk, Dwarf_Die *die, uint32_t outer)
{
	struct op_positions *lines = walk->lines;
	struct coverage coverage = { .die = die };
	size_t i;

	if (!next_covered(walk, &coverage, &i))
		return OP_NONE;

	const char *name = string_attribute(die, DW_AT_linkage_name) ?:
				   string_attribute(die, DW_AT_MIPS_linkage_name) ?:
				   string_attribute(die, DW_AT_name);

	if (!name)
		return OP_NONE;

	struct op_inlining inlining = {
		.outer = outer,
		.raw_name = keep(walk, name),
		.definition = position_attribute(walk, die, DW_AT_decl_file, DW_AT_decl_line),
		.call = position_attribute(walk, die, DW_AT_call_file, DW_AT_call_line),
	};

	if (!op_vec_push(&lines->inlinings, inlining)) {
		walk->out_of_memory = true;
		return OP_NONE;
	}
	do
		lines->found[i].inlining = lines->inlinings.count - 1;
	while (next_covered(walk, &coverage, &i));
	return lines->inlinings.count - 1;
}

/* One pass over the unit serves all addresses; libdw's own search makes a pass for each. */
static void find_inlinings(struct walk *walk, Dwarf_Die *parent, uint32_t outer, unsigned depth)
{
	Dwarf_Die die;
	uint32_t inner;

	if (depth == MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_inlined_subroutine:
			inner = add_inlining(walk, &die, outer);
			if (inner != OP_NONE)
				find_inlinings(walk, &die, inner, depth + 1);
			break;
		case DW_TAG_lexical_block:
		case DW_TAG_try_block:
		case DW_TAG_catch_block:
			find_inlinings(walk, &die, outer, depth + 1);
			break;
		case DW_TAG_subprogram:
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
			find_inlinings(walk, &die, OP_NONE, depth + 1);
			break;
		default:
			break;
		}
	} while (!dwarf_siblingof(&die, &die));
}

static struct op_error *walk_unit(struct walk *walk, const struct op_dwarf *dwarf,
				  struct op_split_search *search, bool with_inlines)
{
	if (!find_rows(walk))
		return NULL;
	if (search && op_skeleton_read(dwarf, &walk->unit, &walk->skeleton))
		OP_TRY(op_split_search_find(search, &walk->skeleton, &walk->split));
	/* With clang's -fsplit-dwarf-inlining, a skeleton has inlined calls of its own. */
	if (with_inlines)
		find_inlinings(walk, walk->split ? &walk->split->unit : &walk->unit, OP_NONE, 0);
	walk->split = NULL;
	return search ? op_split_search_check_steady(search) : NULL;
}

/* Even a unit without code has a name. One whose entry cannot be read has no tag. */
static bool is_bare(Dwarf_Die *unit)
{
	int tag = dwarf_tag(unit);

	return tag == DW_TAG_invalid ||
	       (tag == DW_TAG_compile_unit && !dwarf_hasattr(unit, DW_AT_name) &&
		!dwarf_hasattr(unit, DW_AT_low_pc) && !dwarf_hasattr(unit, DW_AT_ranges));
}

/* libdw takes a skeleton of DWARF 4 that has entries for a split unit, and finds it no lines. */
static bool is_mistaken_for_split(Dwarf_Die *unit)
{
	return dwarf_hasattr(unit, DW_AT_GNU_dwo_name) && dwarf_haschildren(unit) > 0;
}

static void forget_all(struct op_positions *lines)
{
	for (size_t i = 0; i < lines->wanted->list.count; i++)
		lines->found[i] = (struct op_source_line){ .inlining = OP_NONE };
}

struct op_error *op_positions_prepare(struct op_positions *lines, const struct op_addresses *wanted,
				      const struct op_guest_root *root)
{
	lines->wanted = wanted;
	lines->root = root;
	OP_TRY_ALLOC(lines->found = calloc(wanted->list.count + 1, sizeof(*lines->found)));
	forget_all(lines);
	return NULL;
}

struct op_error *op_positions_offer(void *arg, size_t at, const char *file, uint32_t line)
{
	struct op_positions *lines = arg;
	struct op_source_line *found = &lines->found[at];
	op_autobuffer struct op_buffer path = { 0 };

	if (found->position.file)
		return NULL;
	op_buffer_printf(&path, "%s%s", lines->root ? lines->root->prefix : "", file);
	OP_TRY(op_buffer_check(&path));
	found->position.file = op_strings_intern(&lines->strings, op_buffer_text(&path));
	OP_TRY_ALLOC(found->position.file);
	found->position.line = line;
	found->entry = found->position;
	return NULL;
}

static struct op_error *walk_units(struct op_positions *lines,
				   const struct op_dwarf_sources *sources, bool with_inlines)
{
	const struct op_object *debug = sources->debug, *shared = sources->shared;
	op_cleanup(op_dwarf_close) struct op_dwarf common = { 0 }, own = { 0 };
	struct walk walk = { .lines = lines, .starts_at_zero = debug->header.e_type == ET_REL };
	bool has_bare_unit = false;

	OP_TRY(op_object_outcome(debug, op_dwarf_open(&own, debug)));
	if (shared) {
		OP_TRY(op_object_outcome(shared, op_dwarf_open(&common, shared)));
		dwarf_setalt(own.dwarf, common.dwarf);
	}
	/* The units' own ranges are used, because clang writes no .debug_aranges. */
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(own.dwarf, unit, &unit, NULL, NULL, &walk.unit, NULL);) {
		if (walk.unit.addr)
			OP_TRY(walk_unit(&walk, &own, sources->split, with_inlines));
		OP_TRY_ALLOC(!walk.out_of_memory);
		has_bare_unit |= walk.unit.addr &&
				 (is_bare(&walk.unit) || is_mistaken_for_split(&walk.unit));
	}
	return has_bare_unit ? op_bare_lines_find(own.debug_line, lines->wanted, op_positions_offer,
						  lines)
			     : NULL;
}

static struct op_error *check_steady(const struct op_dwarf_sources *sources)
{
	if (sources->shared)
		OP_TRY(op_object_check_steady(sources->shared));
	OP_TRY(op_object_check_steady(sources->debug));
	if (op_map_guard_has_tripped())
		return op_error_new(OP_ERR_BUSY,
				    "a file of its DWARF became unreadable; try again");
	return NULL;
}

struct op_error *op_positions_find(struct op_positions *lines, const struct op_addresses *wanted,
				   const struct op_dwarf_sources *sources, bool with_inlines)
{
	OP_TRY(op_positions_prepare(lines, wanted, sources->debug->root));

	op_automapguard struct op_map_guard guard = op_map_guard_begin();
	op_autoerror struct op_error *err =
		op_object_outcome(sources->debug, walk_units(lines, sources, with_inlines));

	OP_TRY_ALLOC(!err || err->code != OP_ERR_NO_MEMORY);

	/* A change makes a file look damaged, so it is the truer cause. */
	struct op_error *change =
		err && err->code == OP_ERR_BUSY ? op_steal(err) : check_steady(sources);

	if (!change)
		return op_steal(err);
	forget_all(lines);
	return op_error_wrap(change, "no source lines from %s", sources->debug->path);
}

void op_positions_free(struct op_positions *lines)
{
	free(op_steal(lines->found));
	op_vec_free(&lines->inlinings);
	op_strings_free(&lines->strings);
}
