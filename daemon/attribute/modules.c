// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/modules.h"

#include <limits.h>

#include "libutil/clock.h"
#include "libutil/file.h"

#define MAX_FILE_SIZE (4 << 20)
/* How much later than our list a sample must be to make us look again, in a module and in none. */
#define TRUST_NS (50 * OP_NS_PER_MS)
#define DOUBT_NS (10 * OP_NS_PER_MS)

bool op_modules_parse_line(struct op_span line, struct op_span *ret_name, uint64_t *ret_start,
			   uint64_t *ret_size)
{
	/* Name, size, references, users, state, address. */
	struct op_span words[6];

	for (size_t i = 0; i < OP_ARRAY_SIZE(words); i++)
		if (!op_next_word(&line, &words[i]))
			return false;
	*ret_name = words[0];
	return op_span_number(words[1], 10, ret_size) && op_span_number(words[5], 16, ret_start) &&
	       *ret_start && *ret_size <= UINT64_MAX - *ret_start;
}

static struct op_build_id read_build_id(const struct op_modules *modules, const char *name)
{
	op_autobuffer struct op_buffer notes = { 0 };
	struct op_build_id id = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/sys/module/%s/notes/.note.gnu.build-id", modules->root,
		 name);
	if (!op_failed(op_file_read(AT_FDCWD, path, MAX_FILE_SIZE, &notes)))
		op_build_id_from_notes(notes.data, notes.size, &id);
	return id;
}

static void remove_module(struct op_modules *modules, size_t at)
{
	modules->list.items[at]->next_removed = modules->removed;
	modules->removed = modules->list.items[at];
	op_vec_swap_remove(&modules->list, at);
}

/* A module that is being worked on comes back with the same name, size and address. */
static bool was_rebuilt(const struct op_modules *modules, const struct op_module *module)
{
	if (!module->image.epoch)
		return false;

	struct op_build_id now = read_build_id(modules, module->name);

	return now.size && !op_build_id_equal(&now, &module->build_id);
}

static struct op_error *note_module(struct op_modules *modules, struct op_span name, uint64_t start,
				    uint64_t size)
{
	op_vec_each(entry, &modules->list) {
		struct op_module *known = *entry;

		if (known->start == start && known->size == size && op_span_is(name, known->name) &&
		    !was_rebuilt(modules, known)) {
			known->is_listed = true;
			return NULL;
		}
	}

	op_autofree struct op_module *module = calloc(1, sizeof(*module) + name.size + 1);

	OP_TRY_ALLOC(module && op_vec_reserve(&modules->list, modules->list.count + 1));
	memcpy(module->name, name.at, name.size);
	module->start = start;
	module->end = start + size;
	module->size = size;
	module->build_id = read_build_id(modules, module->name);
	module->is_new = module->is_listed = true;
	module->symbols = op_symtab_new();
	OP_TRY_ALLOC(module->symbols);
	modules->list.items[modules->list.count++] = op_steal(module);
	return NULL;
}

/* Marks the new modules that lie where @gone did, and tells whether there are any. */
static bool mark_successors(struct op_modules *modules, const struct op_module *gone)
{
	bool any = false;

	op_vec_each(entry, &modules->list) {
		struct op_module *module = *entry;

		if (module->is_new && module->start < gone->end && gone->start < module->end) {
			module->certain_ns = modules->listed_ns;
			any = true;
		}
	}
	return any;
}

static int compare_starts(const void *a, const void *b)
{
	const struct op_module *const *x = a, *const *y = b;

	return OP_COMPARE((*x)->start, (*y)->start);
}

struct op_error *op_modules_list(struct op_modules *modules)
{
	op_autobuffer struct op_buffer text = { 0 };
	struct op_span line, name;
	uint64_t start, size;
	char path[PATH_MAX];

	modules->listed_ns = op_clock_ns(CLOCK_MONOTONIC);
	snprintf(path, sizeof(path), "%s/proc/modules", modules->root);
	if (op_failed(op_file_read(AT_FDCWD, path, MAX_FILE_SIZE, &text)))
		return NULL; /* a kernel can be built without modules */
	op_vec_each(entry, &modules->list) {
		(*entry)->was_listed = (*entry)->is_listed;
		(*entry)->is_listed = false;
	}
	for (struct op_span rest = op_buffer_span(&text); op_next_line(&rest, &line);)
		if (op_modules_parse_line(line, &name, &start, &size))
			OP_TRY(note_module(modules, name, start, size));

	/* One that has just gone stays for its last samples, unless its place is taken. */
	for (size_t i = modules->list.count; i--;) {
		const struct op_module *module = modules->list.items[i];

		if (!module->is_listed && (mark_successors(modules, module) || !module->was_listed))
			remove_module(modules, i);
	}

	/* Since Linux 6.4 the size includes data that lies elsewhere. */
	op_vec_sort(&modules->list, compare_starts);
	for (size_t i = 1; i < modules->list.count; i++)
		modules->list.items[i - 1]->end =
			OP_MIN(modules->list.items[i - 1]->end, modules->list.items[i]->start);
	return NULL;
}

static struct op_module *find_by_address(const struct op_modules *modules, uint64_t address)
{
	size_t low = 0;

	for (size_t high = modules->list.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (modules->list.items[middle]->start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < modules->list.items[low - 1]->end ? modules->list.items[low - 1]
								  : NULL;
}

struct op_error *op_modules_visit(struct op_modules *modules, const struct op_kallsyms_line *line)
{
	struct op_module *module =
		line->module.size ? find_by_address(modules, line->address) : NULL;
	enum op_binding binding;

	if (!module || !module->is_new)
		return NULL;
	if (op_span_is(line->module, module->name) && op_kallsyms_is_code(line->type, &binding))
		return op_symtab_add(module->symbols, line->address - module->start, 0, line->name,
				     binding);
	return op_symtab_add_boundary(module->symbols, line->address - module->start);
}

struct op_error *op_modules_finish(struct op_modules *modules)
{
	op_vec_each(entry, &modules->list) {
		struct op_module *module = *entry;

		if (!module->is_new)
			continue;
		OP_TRY(op_symtab_add_boundary(module->symbols, module->end - module->start));
		OP_TRY(op_symtab_finish(module->symbols));
		module->is_new = false;
	}
	return NULL;
}

static struct op_error *visit(void *modules, const struct op_kallsyms_line *line)
{
	return op_modules_visit(modules, line);
}

static struct op_error *refresh(struct op_modules *modules)
{
	bool any_new = false;
	char path[PATH_MAX];

	OP_TRY(op_modules_list(modules));
	op_vec_each(entry, &modules->list)
		any_new |= (*entry)->is_new;
	snprintf(path, sizeof(path), "%s/proc/kallsyms", modules->root);

	op_autoerror struct op_error *err = any_new ? op_kallsyms_read(path, visit, modules) : NULL;

	/* Without kallsyms, a module's samples still have their image. */
	if (err && err->code == OP_ERR_NO_MEMORY)
		return op_steal(err);
	return op_modules_finish(modules);
}

struct op_error *op_modules_find(struct op_modules *modules, uint64_t address, uint64_t time_ns,
				 struct op_module **ret)
{
	struct op_module *module = find_by_address(modules, address);

	if (time_ns > modules->listed_ns + (module ? TRUST_NS : DOUBT_NS)) {
		OP_TRY(refresh(modules));
		module = find_by_address(modules, address);
	}
	*ret = module && module->certain_ns <= time_ns ? module : NULL;
	return NULL;
}

void op_modules_sweep(struct op_modules *modules)
{
	while (modules->removed) {
		struct op_module *module = modules->removed;

		modules->removed = module->next_removed;
		op_symtab_free(module->symbols);
		free(module);
	}
}

void op_modules_free(struct op_modules *modules)
{
	while (modules->list.count)
		remove_module(modules, modules->list.count - 1);
	op_modules_sweep(modules);
	op_vec_free(&modules->list);
}
