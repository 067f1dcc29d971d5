// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/bare_lines.h"

#include <dwarf.h>
#include <limits.h>

#include "libutil/buffer.h"

#define MAX_CLAIMS                                                                    \
	64 /* for each wanted address, on average: tables may all cover the same code \
	    */

struct file {
	const char *folder, *name; /* the folder may be NULL */
};

/* What the tables say of one wanted address. */
struct claim {
	struct file file;
	uint32_t line; /* 0 if none has spoken */
	bool is_disputed;
};

struct row {
	uint64_t address, file;
	uint32_t line;
};

struct reader {
	const struct op_addresses *wanted;
	struct claim *claims; /* by position in @wanted */
	uint64_t budget;

	/* Of the table in hand. */
	OP_VEC(const char *) folders;
	OP_VEC(struct file) files;
	struct op_cursor operand_counts; /* by opcode, from 1 on */
	uint8_t quantum, line_range, first_special;
	int8_t line_base;
	struct row row, last; /* the address of @last is 0 at the start of a sequence */
};

static void reader_free(struct reader *reader)
{
	free(reader->claims);
	op_vec_free(&reader->folders);
	op_vec_free(&reader->files);
}

/* Signed LEB128, of which only the low bits matter. */
static uint32_t read_step(struct op_cursor *in)
{
	const size_t before = in->left;
	uint64_t value = op_cursor_varint(in), bits = 7 * (before - in->left);

	if (bits && bits < 64 && value >> (bits - 1))
		value |= UINT64_MAX << bits;
	return value;
}

static struct op_error *add_file(struct reader *reader, const char *name, struct op_cursor *in)
{
	uint64_t folder = op_cursor_varint(in) - 1;
	struct file file = { .name = name };

	op_cursor_varint(in); /* its time */
	op_cursor_varint(in); /* its size */
	if (*name != '/' && folder < reader->folders.count)
		file.folder = reader->folders.items[folder];
	OP_TRY_ALLOC(op_vec_push(&reader->files, file));
	return NULL;
}

/* A row tells where the one before it ends. */
static void emit_row(struct reader *reader)
{
	const struct op_addresses *wanted = reader->wanted;
	const struct row last = reader->last;

	reader->last = reader->row;
	if (!last.address || !last.line || last.file - 1 >= reader->files.count)
		return;

	const struct file file = reader->files.items[last.file - 1];

	for (size_t at = op_addresses_from(wanted, last.address);
	     at < wanted->list.count && wanted->list.items[at] < reader->row.address &&
	     reader->budget;
	     at++, reader->budget--) {
		struct claim *claim = &reader->claims[at];

		if (!claim->line)
			*claim = (struct claim){ file, last.line, false };
		else if (claim->line != last.line ||
			 strncmp(claim->file.name, file.name, PATH_MAX) != 0)
			claim->is_disputed = true;
	}
}

static void begin_sequence(struct reader *reader)
{
	reader->row = reader->last = (struct row){ .file = 1, .line = 1 };
}

static struct op_error *run_extended(struct reader *reader, struct op_cursor *program)
{
	struct op_cursor in = op_cursor_take(program, op_cursor_varint(program));

	switch (op_cursor_u8(&in)) {
	case DW_LNE_end_sequence:
		emit_row(reader);
		begin_sequence(reader);
		return NULL;
	case DW_LNE_set_address:
		reader->row.address =
			in.left == sizeof(uint32_t) ? op_cursor_u32(&in) : op_cursor_u64(&in);
		return NULL;
	case DW_LNE_define_file:
		return add_file(reader, op_cursor_string(&in), &in);
	default:
		return NULL;
	}
}

static uint64_t special_distance(const struct reader *reader, uint8_t opcode)
{
	return (uint64_t)((opcode - reader->first_special) / reader->line_range) * reader->quantum;
}

static void run_standard(struct reader *reader, uint8_t opcode, struct op_cursor *in)
{
	struct op_cursor count = op_cursor_at(reader->operand_counts, opcode - 1);
	struct row *row = &reader->row;

	switch (opcode) {
	case DW_LNS_copy:
		emit_row(reader);
		break;
	case DW_LNS_advance_pc:
		row->address += op_cursor_varint(in) * reader->quantum;
		break;
	case DW_LNS_advance_line:
		row->line += read_step(in);
		break;
	case DW_LNS_set_file:
		row->file = op_cursor_varint(in);
		break;
	case DW_LNS_const_add_pc:
		row->address += special_distance(reader, UINT8_MAX);
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += op_cursor_u16(in);
		break;
	default:
		for (unsigned left = op_cursor_u8(&count); left && in->left; left--)
			op_cursor_varint(in);
	}
}

/* Leaves @table at its program, which is empty if the header cannot be read. */
static struct op_error *read_header(struct reader *reader, struct op_cursor *table)
{
	uint16_t version = op_cursor_u16(table);
	struct op_cursor in = op_cursor_take(table, op_cursor_u32(table));

	reader->quantum = op_cursor_u8(&in);
	op_cursor_skip(&in, version < 4 ? 1 : 2);
	reader->line_base = (int8_t)op_cursor_u8(&in);
	reader->line_range = op_cursor_u8(&in);
	reader->first_special = op_cursor_u8(&in);
	reader->operand_counts = op_cursor_take(&in, (uint8_t)(reader->first_special - 1));
	reader->folders.count = reader->files.count = 0;
	for (const char *name; *(name = op_cursor_string(&in));)
		OP_TRY_ALLOC(op_vec_push(&reader->folders, name));
	for (const char *name; *(name = op_cursor_string(&in));)
		OP_TRY(add_file(reader, name, &in));
	if (in.failed || version < 2 || version > 4 || !reader->line_range)
		op_cursor_fail(table);
	return NULL;
}

static struct op_error *read_table(struct reader *reader, struct op_cursor in)
{
	OP_TRY(read_header(reader, &in));
	begin_sequence(reader);
	while (in.left) {
		uint8_t opcode = op_cursor_u8(&in);

		if (!opcode) {
			OP_TRY(run_extended(reader, &in));
		} else if (opcode < reader->first_special) {
			run_standard(reader, opcode, &in);
		} else {
			reader->row.address += special_distance(reader, opcode);
			reader->row.line += reader->line_base +
					    (opcode - reader->first_special) % reader->line_range;
			emit_row(reader);
		}
	}
	return NULL;
}

static struct op_error *grant(const struct claim *claim, size_t at, op_line_visitor *visit,
			      void *arg)
{
	op_autobuffer struct op_buffer path = { 0 };

	if (!claim->line || claim->is_disputed)
		return NULL;
	if (claim->file.folder)
		op_buffer_printf(&path, "%.*s/", PATH_MAX, claim->file.folder);
	op_buffer_printf(&path, "%.*s", PATH_MAX, claim->file.name);
	OP_TRY(op_buffer_check(&path));
	return visit(arg, at, op_buffer_text(&path), claim->line);
}

struct op_error *op_bare_lines_find(struct op_cursor debug_line, const struct op_addresses *wanted,
				    op_line_visitor *visit, void *arg)
{
	const size_t count = wanted->list.count;
	op_cleanup(reader_free) struct reader reader = {
		.wanted = wanted,
		.claims = calloc(count + 1, sizeof(*reader.claims)),
		.budget = (uint64_t)MAX_CLAIMS * count + debug_line.left,
	};

	OP_TRY_ALLOC(reader.claims);
	while (debug_line.left)
		OP_TRY(read_table(&reader,
				  op_cursor_take(&debug_line, op_cursor_u32(&debug_line))));
	/* With the budget spent, a dispute may have gone unseen. */
	for (size_t at = 0; at < count && reader.budget; at++)
		OP_TRY(grant(&reader.claims[at], at, visit, arg));
	return NULL;
}
