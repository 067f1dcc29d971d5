// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/fake_code.h"

#include <elf.h>

#define LIST_POISON UINT64_C(0xdead000000000122)
#define NAME_SIZE 24
#define ORC_ENTRY_SIZE 6

static uint64_t list_head(struct fake_linux *fake)
{
	uint64_t *head = &fake->layout.symbols[OP_SYMBOL_MODULES];

	if (!*head) {
		*head = fake_alloc(fake, 16);
		fake_write(fake, *head, (uint64_t[]){ *head, *head }, 16);
		fake->layout.fields[OP_SYSFS_FILE_STRUCT].size = 64;
	}
	return *head;
}

static uint64_t make_symbols(struct fake_linux *fake, uint64_t start, const char *prefix,
			     size_t count)
{
	const uint64_t tables = fake_object(fake);
	const uint64_t symbols = fake_alloc(fake, (count + 1) * sizeof(Elf64_Sym));
	const uint64_t strings = fake_alloc(fake, (count + 1) * NAME_SIZE);

	for (size_t i = 0; i < count; i++) {
		const Elf64_Sym symbol = { .st_name = (i + 1) * NAME_SIZE,
					   .st_value = start + i * FAKE_FUNCTION_SIZE,
					   .st_size = FAKE_FUNCTION_SIZE - 16 };
		char name[NAME_SIZE] = "";

		snprintf(name, sizeof(name), "%s%zu", prefix, i);
		fake_write(fake, strings + symbol.st_name, name, sizeof(name));
		fake_write(fake, symbols + (i + 1) * sizeof(symbol), &symbol, sizeof(symbol));
	}
	fake_set(fake, tables, OP_KALLSYMS_SYMBOLS, symbols);
	fake_set(fake, tables, OP_KALLSYMS_COUNT, count + 1);
	fake_set(fake, tables, OP_KALLSYMS_STRINGS, strings);
	return tables;
}

/* The build-id is the second of them. */
static uint64_t make_notes(struct fake_linux *fake, char letter)
{
	struct {
		Elf64_Nhdr header;
		char owner[4], id[20];
	} note = { { sizeof(note.owner), sizeof(note.id), NT_GNU_BUILD_ID }, "GNU", "" };
	const uint64_t notes = fake_object(fake), data = fake_alloc(fake, sizeof(note));
	const uint64_t file = notes + op_linux_size(&fake->view, OP_MODULE_NOTES_STRUCT) +
			      op_linux_size(&fake->view, OP_SYSFS_FILE_STRUCT);

	memset(note.id, letter, sizeof(note.id));
	fake_write(fake, data, &note, sizeof(note));
	fake_set(fake, file, OP_SYSFS_FILE_DATA, data);
	fake_set(fake, file, OP_SYSFS_FILE_SIZE, sizeof(note));
	return notes;
}

void fake_load_module_at(struct fake_linux *fake, uint64_t module, const char *name, uint64_t start,
			 const char *prefix, unsigned nr_functions)
{
	const uint64_t head = list_head(fake), node = fake_object(fake);
	const uint64_t link = op_linux_at(&fake->view, module, OP_MODULE_LIST);
	const uint64_t first = op_guest_memory_word(fake->view.memory, head);

	fake_set(fake, module, OP_MODULE_STATE, 0);
	fake_write(fake, op_linux_at(&fake->view, module, OP_MODULE_NAME), name, strlen(name) + 1);
	fake_set(fake, module, OP_MODULE_TEXT_START, start);
	fake_set(fake, module, OP_MODULE_TEXT_SIZE, (uint64_t)nr_functions * FAKE_FUNCTION_SIZE);
	fake_set(fake, module, OP_MODULE_KALLSYMS, make_symbols(fake, start, prefix, nr_functions));
	fake_set(fake, module, OP_MODULE_NOTES, make_notes(fake, *prefix));
	fake_set(fake, module, OP_MODULE_SYSFS_NODE, node);
	fake_set(fake, node, OP_KERNFS_ID, node);
	fake_write(fake, link, (uint64_t[]){ first, head }, 16);
	fake_write_word(fake, first + 8, link);
	fake_write_word(fake, head, link);
}

uint64_t fake_load_module(struct fake_linux *fake, const char *name, uint64_t start,
			  const char *prefix, unsigned nr_functions)
{
	uint64_t module = fake_alloc(fake, OP_GUEST_PAGE_SIZE);

	fake_load_module_at(fake, module, name, start, prefix, nr_functions);
	return module;
}

void fake_unload_module(struct fake_linux *fake, uint64_t module)
{
	const uint64_t link = op_linux_at(&fake->view, module, OP_MODULE_LIST);
	const uint64_t next = op_guest_memory_word(fake->view.memory, link);
	const uint64_t previous = op_guest_memory_word(fake->view.memory, link + 8);

	fake_write_word(fake, previous, next);
	fake_write_word(fake, next + 8, previous);
	fake_write_word(fake, link + 8, LIST_POISON);
}

enum reg {
	NONE,
	FRAME_END,
	SP,
	BP,
	SP_INDIRECT,
	BP_INDIRECT,
	NR_REGS
};
enum type {
	UNDEFINED,
	END,
	CALL,
	REGS,
	PARTIAL
};

static const struct rule {
	enum type type;
	enum reg sp_reg, bp_reg;
	int16_t sp_offset, bp_offset;
} rules[FAKE_NR_FUNCTIONS] = {
	[FAKE_SCHEDULE] = { CALL, SP, NONE, 8, 0 },
	[FAKE_WORKER] = { CALL, SP, FRAME_END, 24, -16 },
	[FAKE_FRAMED] = { CALL, BP, FRAME_END, 16, -16 },
	[FAKE_ALIGNED] = { CALL, BP_INDIRECT, BP, -8, 0 },
	[FAKE_ON_IRQ_STACK] = { CALL, SP_INDIRECT, NONE, 8, 0 },
	[FAKE_ENTRY] = { REGS, SP, NONE, 0, 0 },
	[FAKE_EARLY_ENTRY] = { PARTIAL, SP, NONE, 8, 0 },
	[FAKE_THREAD_START] = { END, NONE, NONE, 0, 0 },
};

struct table {
	uint64_t addresses, entries;
	size_t count;
};

static struct table new_table(struct fake_linux *fake, uint64_t address)
{
	return (struct table){ address, fake_object(fake), 0 };
}

static void add_rule(struct fake_linux *fake, enum fake_unwinder unwinder, struct table *table,
		     uint64_t address, enum fake_function like)
{
	static const uint8_t numbers[][NR_REGS] = {
		[FAKE_ORC_WITH_END_BIT] = { 0, 1, 5, 4, 9, 8 },
		[FAKE_ORC_WITH_END_TYPE] = { 0, 1, 5, 4, 9, 8 },
		[FAKE_ORC_RENUMBERED] = { 0, 8, 3, 4, 9, 10 },
		[FAKE_ORC_UNKNOWN] = { 0, 1, 4, 5, 9, 8 },
	};
	static const uint8_t old_types[] = { [END] = 4, [CALL] = 0, [REGS] = 1, [PARTIAL] = 2 };
	const struct rule *rule = &rules[like];
	const uint64_t place = table->addresses + table->count * sizeof(int32_t);
	const unsigned type =
		unwinder == FAKE_ORC_WITH_END_BIT ? old_types[rule->type] : rule->type;
	const uint16_t entry[] = { rule->sp_offset, rule->bp_offset,
				   numbers[unwinder][rule->sp_reg] |
					   numbers[unwinder][rule->bp_reg] << 4 | type << 8 };

	fake_write(fake, place, &(uint32_t){ address - place }, sizeof(uint32_t));
	fake_write(fake, table->entries + table->count++ * ORC_ENTRY_SIZE, entry, ORC_ENTRY_SIZE);
}

static void add_kernel_table(struct fake_linux *fake, enum fake_unwinder unwinder)
{
	const bool has_end_bit = unwinder == FAKE_ORC_WITH_END_BIT;
	struct op_field_place *fields = fake->layout.fields;
	struct table table = new_table(fake, FAKE_TEXT + 0x100000);

	fields[OP_ORC_STRUCT] = (struct op_field_place){ 0, ORC_ENTRY_SIZE, 0, 0 };
	fields[OP_ORC_SP_OFFSET] = (struct op_field_place){ 0, 2, 0, 0 };
	fields[OP_ORC_BP_OFFSET] = (struct op_field_place){ 2, 2, 0, 0 };
	fields[OP_ORC_SP_REG] = (struct op_field_place){ 4, 1, 0, 4 };
	fields[OP_ORC_BP_REG] = (struct op_field_place){ 4, 1, 4, 4 };
	fields[OP_ORC_TYPE] = (struct op_field_place){ 5, 1, 0, has_end_bit ? 2 : 3 };
	fields[OP_ORC_END] = (struct op_field_place){ 5, has_end_bit, 2, 1 };
	for (unsigned i = 0; i < FAKE_NR_FUNCTIONS; i++)
		add_rule(fake, unwinder, &table, fake_function(i), i);
	add_rule(fake, unwinder, &table, fake_function(FAKE_HYPERCALL_PAGE), FAKE_SCHEDULE);
	fake->layout.symbols[OP_SYMBOL_ORC_IPS_START] = table.addresses;
	fake->layout.symbols[OP_SYMBOL_ORC_IPS_END] =
		table.addresses + table.count * sizeof(int32_t);
	fake->layout.symbols[OP_SYMBOL_ORCS_START] = table.entries;
}

static void add_symbol(struct fake_linux *fake, enum fake_function function, const char *name)
{
	if (op_failed(op_symtab_add(fake->kernel.symbols, fake_function(function) - FAKE_TEXT,
				    FAKE_FUNCTION_SIZE, op_span_of(name), OP_BIND_GLOBAL)))
		abort();
}

void fake_add_kernel(struct fake_linux *fake, enum fake_unwinder unwinder)
{
	static const char text[2 * OP_GUEST_PAGE_SIZE];
	static const char stub[] = "\x51\x41\x53\xb8\x1d\0\0\0\x0f\x05\x41\x5b\x59\xc3";

	fake->kernel = (struct op_kernel){ .symbols = op_symtab_new(),
					   .base = FAKE_TEXT,
					   .text_size = sizeof(text) };
	for (unsigned i = 0; i < FAKE_NR_FUNCTIONS; i++)
		add_symbol(fake, i, i == FAKE_SCHEDULE ? "schedule" : (char[]){ 'a' + i, '\0' });
	add_symbol(fake, FAKE_HYPERCALL_PAGE, "hypercall_page");
	if (op_failed(op_symtab_finish(fake->kernel.symbols)))
		abort();
	fake_write(fake, FAKE_TEXT, text, sizeof(text));
	fake_write(fake, fake_function(FAKE_HYPERCALL_PAGE), stub, sizeof(stub));
	if (unwinder != FAKE_FRAME_POINTERS)
		add_kernel_table(fake, unwinder);
}

void fake_add_module_rule(struct fake_linux *fake, enum fake_unwinder unwinder, uint64_t module,
			  enum fake_function like)
{
	const uint64_t start = op_linux_get(&fake->view, module, OP_MODULE_TEXT_START);
	struct table table = new_table(fake, start + 0x100000);

	add_rule(fake, unwinder, &table, start, like);
	fake_set(fake, module, OP_MODULE_ORC_IPS, table.addresses);
	fake_set(fake, module, OP_MODULE_ORCS, table.entries);
	fake_set(fake, module, OP_MODULE_NR_ORCS, table.count);
}

uint64_t fake_call(struct fake_linux *fake, uint64_t caller, uint64_t callee)
{
	const uint64_t after = caller + 16 + callee / FAKE_FUNCTION_SIZE % 23 * 8;

	fake_write(fake, after - 5, "\xe8", 1);
	fake_write(fake, after - 4, &(uint32_t){ callee - after }, 4);
	return after;
}
