// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/stacks/orc_tables.h"

#define MAX_ENTRIES (1 << 24)
#define MAX_ENTRY_SIZE 16
#define KNOWN_FUNCTION "schedule"

/*
 * BTF gives the fields of an entry, but what their values mean is in macros, and has changed. These
 * are the numbers of the registers. 0 is none, and @ax is newer than the others.
 */
struct op_orc_numbering {
	uint8_t sp, bp, frame_end, sp_indirect, bp_indirect, ax, dx, di, r10, r13;
};

/* clang-format off */
static const struct op_orc_numbering numberings[] = {
	{ .frame_end = 1, .dx = 2, .di = 3, .bp = 4, .sp = 5, .r10 = 6, .r13 = 7,
	  .bp_indirect = 8, .sp_indirect = 9, .ax = 10 },
	{ .ax = 1, .dx = 2, .sp = 3, .bp = 4, .di = 5, .r10 = 6, .r13 = 7,
	  .frame_end = 8, .sp_indirect = 9, .bp_indirect = 10 },
};
/* clang-format on */

/* A sorted array of addresses, each counted from its own place, and an entry for each. */
struct table {
	uint64_t addresses, entries, count;
	uint64_t *milestones; /* or NULL */
};

struct entry {
	enum op_orc_kind kind;
	uint64_t sp_reg, bp_reg;
	int16_t sp_offset, bp_offset;
};

/* An entry had a bit for the outermost frame, until that and "no rule" became the first types. */
static enum op_orc_kind kind_of(const struct op_linux_view *view, struct op_cursor entry)
{
	static const enum op_orc_kind kinds[] = { OP_ORC_NO_RULE, OP_ORC_OUTERMOST, OP_ORC_CALLED,
						  OP_ORC_ALL_SAVED, OP_ORC_INTERRUPT_FRAME };
	uint64_t type = op_linux_get_from(view->layout, entry, OP_ORC_TYPE);

	if (op_linux_has(view, OP_ORC_END))
		type = op_linux_get_from(view->layout, entry, OP_ORC_SP_REG)
			       ? type + 2
			       : op_linux_get_from(view->layout, entry, OP_ORC_END);
	return type < OP_ARRAY_SIZE(kinds) ? kinds[type] : OP_ORC_NO_RULE;
}

static struct entry read_entry(const struct op_linux_view *view, const struct table *table,
			       uint64_t index)
{
	const size_t size = op_linux_size(view, OP_ORC_STRUCT);
	uint8_t bytes[MAX_ENTRY_SIZE];

	if (!size || size > sizeof(bytes) ||
	    op_guest_memory_read(view->memory, table->entries + index * size, bytes, size) < size)
		return (struct entry){ 0 };

	const struct op_cursor copy = op_cursor_of(bytes, size);

	return (struct entry){
		.kind = kind_of(view, copy),
		.sp_reg = op_linux_get_from(view->layout, copy, OP_ORC_SP_REG),
		.bp_reg = op_linux_get_from(view->layout, copy, OP_ORC_BP_REG),
		.sp_offset = (int16_t)op_linux_get_from(view->layout, copy, OP_ORC_SP_OFFSET),
		.bp_offset = (int16_t)op_linux_get_from(view->layout, copy, OP_ORC_BP_OFFSET),
	};
}

/* 0 if it cannot be read. */
static uint64_t read_address(const struct op_linux_view *view, const struct table *table,
			     uint64_t index)
{
	const uint64_t place = table->addresses + index * sizeof(int32_t);
	uint8_t bytes[sizeof(int32_t)];
	struct op_cursor copy = op_cursor_of(
		bytes, op_guest_memory_read(view->memory, place, bytes, sizeof(bytes)));
	const int32_t distance = (int32_t)op_cursor_u32(&copy);

	return copy.failed ? 0 : place + distance;
}

/* An entry holds from its address up to the next one's. */
static struct entry search(const struct op_linux_view *view, const struct table *table,
			   uint64_t address)
{
	uint64_t low = 0, high = table->count <= MAX_ENTRIES ? table->count : 0;

	/* @node numbers the possible steps, as in a binary heap. */
	for (uint64_t node = 1; low < high;) {
		const uint64_t middle = (low + high) / 2;
		const bool is_milestone = table->milestones && node < OP_ORC_MILESTONES;
		const uint64_t start = (is_milestone ? table->milestones[node] : 0)
					       ?: read_address(view, table, middle);

		if (!start)
			return (struct entry){ 0 };
		if (is_milestone)
			table->milestones[node] = start;
		if (start <= address)
			low = middle + 1;
		else
			high = middle;
		node = 2 * node + (start <= address);
	}
	return low ? read_entry(view, table, low - 1) : (struct entry){ 0 };
}

static struct table kernel_table(struct op_orc_tables *tables, const struct op_linux_view *view)
{
	const uint64_t *symbols = view->layout->symbols;
	const uint64_t first = symbols[OP_SYMBOL_ORC_IPS_START];

	return (struct table){ first, symbols[OP_SYMBOL_ORCS_START],
			       (symbols[OP_SYMBOL_ORC_IPS_END] - first) / sizeof(int32_t),
			       tables->milestones };
}

static struct table module_table(const struct op_linux_view *view, uint64_t module)
{
	return (struct table){ op_linux_get(view, module, OP_MODULE_ORC_IPS),
			       op_linux_get(view, module, OP_MODULE_ORCS),
			       op_linux_get(view, module, OP_MODULE_NR_ORCS), NULL };
}

/* At a function's first byte the frame is just the return address, which gives sp's number. */
static const struct op_orc_numbering *recognise(struct op_orc_tables *tables,
						const struct op_linux_view *view)
{
	const struct table table = kernel_table(tables, view);
	uint64_t offset;

	if (!tables->has_looked_for_function &&
	    op_symtab_address_of(view->kernel->symbols, KNOWN_FUNCTION, &offset))
		tables->known_function = view->kernel->base + offset;
	tables->has_looked_for_function = true;

	const struct entry entry = search(view, &table, tables->known_function);

	if (entry.kind != OP_ORC_CALLED || entry.sp_offset != sizeof(uint64_t) || entry.bp_reg)
		return NULL;
	for (size_t i = 0; i < OP_ARRAY_SIZE(numberings); i++)
		if (numberings[i].sp == entry.sp_reg)
			return &numberings[i];
	return NULL;
}

static bool decode_end(const struct op_orc_numbering *numbers, uint64_t number,
		       struct op_orc_rule *rule)
{
	const struct {
		uint8_t number, reg, end;
	} bases[] = {
		{ numbers->sp, OP_X86_SP, OP_ORC_SUM },
		{ numbers->bp, OP_X86_BP, OP_ORC_SUM },
		{ numbers->sp_indirect, OP_X86_SP, OP_ORC_WORD_PLUS_OFFSET },
		{ numbers->bp_indirect, OP_X86_BP, OP_ORC_WORD_AT_SUM },
		{ numbers->ax, OP_X86_AX, OP_ORC_SUM },
		{ numbers->dx, OP_X86_DX, OP_ORC_SUM },
		{ numbers->di, OP_X86_DI, OP_ORC_SUM },
		{ numbers->r10, OP_X86_R10, OP_ORC_SUM },
		{ numbers->r13, OP_X86_R13, OP_ORC_SUM },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(bases); i++) {
		if (bases[i].number == number) {
			rule->reg = bases[i].reg;
			rule->end = bases[i].end;
			return true;
		}
	}
	return false;
}

static struct op_orc_rule decode(const struct op_orc_numbering *numbers, struct entry entry)
{
	struct op_orc_rule rule = { entry.kind, .offset = entry.sp_offset,
				    .bp_offset = entry.bp_offset };

	if (entry.bp_reg == numbers->frame_end)
		rule.bp = OP_ORC_BP_FROM_END;
	else if (entry.bp_reg == numbers->bp)
		rule.bp = OP_ORC_BP_FROM_BP;
	else if (entry.bp_reg)
		rule.kind = OP_ORC_NO_RULE;
	if (entry.kind != OP_ORC_OUTERMOST && !decode_end(numbers, entry.sp_reg, &rule))
		rule.kind = OP_ORC_NO_RULE;
	return rule;
}

struct op_orc_rule op_orc_tables_find(struct op_orc_tables *tables,
				      const struct op_linux_view *view, uint64_t module,
				      uint64_t address)
{
	if (!tables->numbering)
		tables->numbering = recognise(tables, view);
	if (!tables->numbering)
		return (struct op_orc_rule){ 0 };

	const struct table table = module ? module_table(view, module) : kernel_table(tables, view);

	return decode(tables->numbering, search(view, &table, address));
}
