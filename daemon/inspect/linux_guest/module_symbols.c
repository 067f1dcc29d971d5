// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/module_symbols.h"

#include <elf.h>

#include "libop/image/identity.h"

#define MAX_SYMBOLS (1 << 17)
#define SYMBOLS_PER_COPY 512
#define MAX_NAME_SIZE 512 /* as in Linux */
#define NAMES_PER_COPY_SIZE (4 * OP_GUEST_PAGE_SIZE)

/* Each module has a note of Linux's own too, so this many are always there. */
#define NOTES_TO_TRY 2
#define MAX_NOTE_SIZE 64

/* Names lie in the order of their symbols, so one copy serves many. */
struct names {
	uint64_t table;
	uint64_t start; /* of the copy, in the table */
	size_t size;
	char copy[NAMES_PER_COPY_SIZE];
};

static struct op_span name_in_copy(const struct names *names, uint64_t offset)
{
	struct op_cursor rest =
		op_cursor_at(op_cursor_of(names->copy, names->size), offset - names->start);

	rest.left = OP_MIN(rest.left, MAX_NAME_SIZE);
	return op_span_of(op_cursor_string(&rest));
}

/* Empty if it cannot be read. */
static struct op_span read_name(struct names *names, const struct op_linux_view *view,
				uint64_t offset)
{
	struct op_span name = name_in_copy(names, offset);

	if (name.size)
		return name;
	names->start = offset;
	names->size = op_guest_memory_copy(view->memory, names->table + offset, names->copy,
					   sizeof(names->copy));
	return name_in_copy(names, offset);
}

static Elf64_Sym take_symbol(struct op_cursor *entries)
{
	Elf64_Sym symbol = { .st_name = op_cursor_u32(entries) };

	symbol.st_info = op_cursor_u8(entries);
	symbol.st_other = op_cursor_u8(entries);
	symbol.st_shndx = op_cursor_u16(entries);
	symbol.st_value = op_cursor_u64(entries);
	symbol.st_size = op_cursor_u64(entries);
	return symbol;
}

/* Only what has a size is taken, so a symbol that is left out never lends its place to another. */
static bool is_function_of(const struct op_guest_module *module, const Elf64_Sym *symbol)
{
	uint64_t start = symbol->st_value - module->start;

	return symbol->st_name && symbol->st_size && start < module->size &&
	       symbol->st_size <= module->size - start;
}

static struct op_error *add_function(struct op_module_symbols *symbols, const Elf64_Sym *symbol,
				     struct op_span name, size_t max_size)
{
	const unsigned binding = ELF64_ST_BIND(symbol->st_info);
	const size_t size = 2 * sizeof(struct op_symbol) + name.size;
	struct op_span rest = name;

	/* The padding before each function has a symbol too, and never runs. */
	if (!name.size || op_span_eat(&rest, "__pfx_") || symbols->size + size > max_size)
		return NULL;
	symbols->size += size;
	return op_symtab_add(symbols->symtab, symbol->st_value - symbols->module.start,
			     symbol->st_size, name,
			     binding == STB_GLOBAL ? OP_BIND_GLOBAL
			     : binding == STB_WEAK ? OP_BIND_WEAK
						   : OP_BIND_LOCAL);
}

static struct op_error *add_functions(struct op_module_symbols *symbols,
				      const struct op_linux_view *view, struct op_cursor entries,
				      struct names *names, size_t max_size)
{
	for (; entries.left >= sizeof(Elf64_Sym); symbols->next++) {
		const Elf64_Sym symbol = take_symbol(&entries);

		if (!is_function_of(&symbols->module, &symbol))
			continue;

		struct op_span name = read_name(names, view, symbol.st_name);

		if (!name.size && op_guest_memory_is_exhausted(view->memory))
			break;
		OP_TRY(add_function(symbols, &symbol, name, max_size));
	}
	return NULL;
}

struct op_error *op_module_symbols_read(struct op_module_symbols *symbols,
					const struct op_linux_view *view, size_t max_size)
{
	const uint64_t tables = op_linux_get(view, symbols->module.address, OP_MODULE_KALLSYMS);
	const uint64_t first = op_linux_get(view, tables, OP_KALLSYMS_SYMBOLS);
	const uint64_t claimed = op_linux_get(view, tables, OP_KALLSYMS_COUNT);
	const uint64_t count = OP_MIN(claimed, MAX_SYMBOLS);
	struct names names = { .table = op_linux_get(view, tables, OP_KALLSYMS_STRINGS) };
	uint8_t entries[SYMBOLS_PER_COPY * sizeof(Elf64_Sym)];

	if (!symbols->symtab)
		OP_TRY_ALLOC(symbols->symtab = op_symtab_new());
	while (symbols->next < count && !op_guest_memory_is_exhausted(view->memory)) {
		size_t size = op_guest_memory_copy(
			view->memory, first + symbols->next * sizeof(Elf64_Sym), entries,
			OP_MIN(count - symbols->next, SYMBOLS_PER_COPY) * sizeof(Elf64_Sym));

		if (size < sizeof(Elf64_Sym))
			break;
		OP_TRY(add_functions(symbols, view, op_cursor_of(entries, size), &names, max_size));
	}
	symbols->is_done = !op_guest_memory_is_exhausted(view->memory);
	return symbols->is_done ? op_symtab_finish(symbols->symtab) : NULL;
}

/* The files of /sys/module/NAME/notes point to the notes, and follow a header. */
struct op_build_id op_module_build_id(const struct op_linux_view *view, uint64_t module)
{
	const uint64_t header = op_linux_get(view, module, OP_MODULE_NOTES);
	uint64_t file = header + op_linux_size(view, OP_MODULE_NOTES_STRUCT);
	struct op_build_id id = { 0 };

	for (int i = 0; header && i < NOTES_TO_TRY; i++) {
		uint8_t note[MAX_NOTE_SIZE];
		uint64_t size = op_linux_get(view, file, OP_SYSFS_FILE_SIZE);

		size = op_guest_memory_copy(view->memory,
					    op_linux_get(view, file, OP_SYSFS_FILE_DATA), note,
					    OP_MIN(size, sizeof(note)));
		if (op_build_id_from_notes(note, size, &id))
			break;
		file += op_linux_size(view, OP_SYSFS_FILE_STRUCT);
	}
	return id;
}
