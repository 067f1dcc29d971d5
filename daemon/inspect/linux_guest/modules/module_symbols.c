// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/modules/module_symbols.h"

#include <elf.h>

#include "libop/image/identity.h"

#define MAX_SYMBOLS (1 << 17)
#define MAX_NAME_SIZE 512 /* as in Linux */

/* Each module has a note of Linux's own too, so this many are always there. */
#define NOTES_TO_TRY 2
#define MAX_NOTE_SIZE 64

static struct op_cursor look_through(const struct op_table_window *window, uint64_t address)
{
	return op_cursor_at(op_cursor_of(window->bytes, window->size), address - window->address);
}

static struct op_cursor move_to(struct op_table_window *window, const struct op_linux_view *view,
				uint64_t address)
{
	window->address = address;
	window->size =
		op_guest_memory_copy(view->memory, address, window->bytes, sizeof(window->bytes));
	return look_through(window, address);
}

static struct op_span take_name(struct op_cursor bytes)
{
	bytes.left = OP_MIN(bytes.left, MAX_NAME_SIZE);
	return op_span_of(op_cursor_string(&bytes));
}

/* Empty if it cannot be read. */
static struct op_span read_name(struct op_table_window *window, const struct op_linux_view *view,
				uint64_t address)
{
	const struct op_span name = take_name(look_through(window, address));

	return name.size ? name : take_name(move_to(window, view, address));
}

static bool read_symbol(struct op_table_window *window, const struct op_linux_view *view,
			uint64_t address, Elf64_Sym *ret)
{
	struct op_cursor entry = look_through(window, address);

	if (entry.left < sizeof(*ret))
		entry = move_to(window, view, address);
	ret->st_name = op_cursor_u32(&entry);
	ret->st_info = op_cursor_u8(&entry);
	ret->st_other = op_cursor_u8(&entry);
	ret->st_shndx = op_cursor_u16(&entry);
	ret->st_value = op_cursor_u64(&entry);
	ret->st_size = op_cursor_u64(&entry);
	return !entry.failed;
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

struct op_error *op_module_symbols_read(struct op_module_symbols *symbols,
					const struct op_linux_view *view, size_t max_size)
{
	const uint64_t tables = op_linux_get(view, symbols->module.address, OP_MODULE_KALLSYMS);
	const uint64_t first = op_linux_get(view, tables, OP_KALLSYMS_SYMBOLS);
	const uint64_t claimed = op_linux_get(view, tables, OP_KALLSYMS_COUNT);
	const uint64_t count = OP_MIN(claimed, MAX_SYMBOLS);
	const uint64_t strings = op_linux_get(view, tables, OP_KALLSYMS_STRINGS);

	if (!symbols->symtab)
		OP_TRY_ALLOC(symbols->symtab = op_symtab_new());
	for (; symbols->next < count && !op_guest_memory_is_exhausted(view->memory);
	     symbols->next++) {
		Elf64_Sym symbol;

		if (!read_symbol(&symbols->entries, view, first + symbols->next * sizeof(symbol),
				 &symbol))
			break;
		if (!is_function_of(&symbols->module, &symbol))
			continue;

		const struct op_span name =
			read_name(&symbols->names, view, strings + symbol.st_name);

		if (!name.size && op_guest_memory_is_exhausted(view->memory))
			break;
		OP_TRY(add_function(symbols, &symbol, name, max_size));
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

		size = op_guest_memory_read(view->memory,
					    op_linux_get(view, file, OP_SYSFS_FILE_DATA), note,
					    OP_MIN(size, sizeof(note)));
		if (op_build_id_from_notes(note, size, &id))
			break;
		file += op_linux_size(view, OP_SYSFS_FILE_STRUCT);
	}
	return id;
}
