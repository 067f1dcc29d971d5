// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/modules.h"

#include "libutil/clock.h"

/* For how long a listing is believed: of an address in a module, and of one in none. */
#define BELIEVE_HIT_NS (50 * OP_NS_PER_MS)
#define BELIEVE_MISS_NS (10 * OP_NS_PER_MS)

static void remove_module(struct op_modules *modules, size_t at)
{
	modules->list.items[at]->next_removed = modules->removed;
	modules->removed = modules->list.items[at];
	op_vec_swap_remove(&modules->list, at);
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

void op_modules_begin_listing(struct op_modules *modules)
{
	op_vec_each(entry, &modules->list) {
		(*entry)->was_listed = (*entry)->is_listed;
		(*entry)->is_listed = false;
	}
}

struct op_module *op_modules_add(struct op_modules *modules, struct op_span name, uint64_t start,
				 uint64_t size)
{
	op_autofree struct op_module *module = calloc(1, sizeof(*module) + name.size + 1);

	if (!module || !op_vec_reserve(&modules->list, modules->list.count + 1))
		return NULL;
	memcpy(module->name, name.at, name.size);
	module->start = start;
	module->end = start + size;
	module->size = size;
	module->is_new = module->is_listed = true;
	module->symbols = op_symtab_new();
	if (!module->symbols)
		return NULL;
	return modules->list.items[modules->list.count++] = op_steal(module);
}

void op_modules_end_listing(struct op_modules *modules)
{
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
}

void op_modules_remove(struct op_modules *modules, uint64_t start, uint64_t end)
{
	const size_t count = modules->list.count;

	for (size_t i = count; i--;) {
		struct op_module *module = modules->list.items[i];

		if (module->start < end && start < module->end) {
			op_symtab_free(op_steal(module->symbols));
			remove_module(modules, i);
		}
	}
	if (modules->list.count < count)
		op_vec_sort(&modules->list, compare_starts);
}

struct op_module *op_modules_insert(struct op_modules *modules, struct op_span name, uint64_t start,
				    uint64_t size)
{
	op_modules_remove(modules, start, start + size);

	struct op_module *module = op_modules_add(modules, name, start, size);

	op_vec_sort(&modules->list, compare_starts);
	return module;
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

bool op_modules_are_outdated(const struct op_modules *modules, uint64_t address, uint64_t time_ns)
{
	return time_ns > modules->listed_ns + BELIEVE_MISS_NS &&
	       (time_ns > modules->listed_ns + BELIEVE_HIT_NS ||
		!find_by_address(modules, address));
}

struct op_module *op_modules_find(const struct op_modules *modules, uint64_t address,
				  uint64_t time_ns)
{
	struct op_module *module = find_by_address(modules, address);

	return module && module->certain_ns <= time_ns ? module : NULL;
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
