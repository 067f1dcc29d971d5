// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/modules/modules.h"

#include "daemon/inspect/linux_guest/modules/module_symbols.h"

#define MAX_SAMPLED_MODULES 256
/* For all of a guest's modules. That is some 25,000 functions. */
#define MAX_SYMBOLS_SIZE (2 << 20)

/* A module that is in the machine's table. */
struct sampled {
	uint64_t address, start, version; /* as in struct op_guest_module */
	size_t symbols_size;
};

struct op_guest_modules {
	struct op_linux_view *view;
	OP_VEC(struct sampled) sampled;
	/* Of one module at a time. Its version is 0 in between. */
	struct op_module_symbols reading;
	struct op_guest_module_list list;
};

struct op_guest_modules *op_guest_modules_new(struct op_linux_view *view)
{
	struct op_guest_modules *modules = calloc(1, sizeof(*modules));

	if (modules)
		modules->view = view;
	return modules;
}

static void stop_reading(struct op_guest_modules *modules)
{
	op_symtab_free(modules->reading.symtab);
	modules->reading = (struct op_module_symbols){ 0 };
}

void op_guest_modules_free(struct op_guest_modules *modules)
{
	if (!modules)
		return;
	stop_reading(modules);
	op_vec_free(&modules->sampled);
	free(modules);
}

bool op_guest_modules_find(struct op_guest_modules *modules, uint64_t address,
			   struct op_guest_module *ret)
{
	return op_guest_module_list_find(&modules->list, modules->view, address, ret);
}

/* Finds it even while it is hidden. */
static struct op_module *entry_of(const struct op_modules *table, uint64_t start, uint64_t version)
{
	struct op_module *entry = op_modules_find(table, start, UINT64_MAX);

	return entry && entry->version == version ? entry : NULL;
}

/* What cannot be read for want of allowance may well be there. */
static bool is_gone(const struct op_linux_view *view, uint64_t address, uint64_t version)
{
	struct op_guest_module now;

	return !(op_guest_module_read(view, address, &now) && now.version == version) &&
	       !op_guest_memory_is_exhausted(view->memory);
}

static void forget_gone(struct op_guest_modules *modules, struct op_modules *table)
{
	for (size_t i = modules->sampled.count; i--;) {
		const struct sampled *sampled = &modules->sampled.items[i];
		const struct op_module *entry = entry_of(table, sampled->start, sampled->version);

		if (entry && !is_gone(modules->view, sampled->address, sampled->version))
			continue;
		if (entry)
			op_modules_remove(table, entry->start, entry->end);
		op_vec_swap_remove(&modules->sampled, i);
	}
}

/* Leaves @ret NULL if this guest may add no more for now. */
static bool enter(struct op_guest_modules *modules, const struct op_guest_module *module,
		  struct op_modules *table, struct op_module **ret)
{
	const struct op_span name = op_span_of(module->name);

	*ret = NULL;
	if (op_guest_memory_is_exhausted(modules->view->memory) ||
	    !op_linux_spend_text(modules->view, sizeof(**ret) + name.size))
		return true;
	forget_gone(modules, table);

	const struct op_build_id build_id = op_module_build_id(modules->view, module->address);

	if (modules->sampled.count == MAX_SAMPLED_MODULES ||
	    op_guest_memory_is_exhausted(modules->view->memory))
		return true;
	*ret = op_modules_insert(table, name, module->start, module->size);
	if (!*ret)
		return false;
	(*ret)->version = module->version;
	(*ret)->build_id = build_id;
	return op_vec_push(&modules->sampled,
			   (struct sampled){ module->address, module->start, module->version, 0 });
}

static size_t room_for_symbols(const struct op_guest_modules *modules)
{
	size_t room = MAX_SYMBOLS_SIZE;

	op_vec_each(sampled, &modules->sampled)
		room -= OP_MIN(room, sampled->symbols_size);
	return room;
}

static void give_symbols(struct op_guest_modules *modules, struct op_module *entry)
{
	op_symtab_free(entry->symbols);
	entry->symbols = op_steal(modules->reading.symtab);
	entry->is_new = false;
	op_vec_each(sampled, &modules->sampled)
		if (sampled->version == entry->version)
			sampled->symbols_size = modules->reading.size;
}

/* The symbols are believed only if their module has been there from the first to the last. */
static bool read_on(struct op_guest_modules *modules, struct op_modules *table)
{
	struct op_module_symbols *reading = &modules->reading;
	const struct op_guest_module *module = &reading->module;
	struct op_module *entry = entry_of(table, module->start, module->version);

	if (entry && !reading->is_done &&
	    op_failed(op_module_symbols_read(reading, modules->view, room_for_symbols(modules))))
		return false;
	if (!entry || is_gone(modules->view, module->address, module->version)) {
		stop_reading(modules);
	} else if (!op_guest_memory_is_exhausted(modules->view->memory)) {
		give_symbols(modules, entry);
		stop_reading(modules);
	}
	return true;
}

static bool read_symbols(struct op_guest_modules *modules, const struct op_guest_module *module,
			 const struct op_module *entry, struct op_modules *table)
{
	if (modules->reading.module.version && !read_on(modules, table))
		return false;
	if (modules->reading.module.version || !entry->is_new)
		return true;
	modules->reading.module = *module;
	return read_on(modules, table);
}

bool op_guest_modules_update(struct op_guest_modules *modules, uint64_t address,
			     struct op_modules *table)
{
	struct op_module *entry = op_modules_find(table, address, UINT64_MAX);
	struct op_guest_module module;

	/* It stays hidden, and keeps its symbols, until it is seen again or found to be gone. */
	if (entry)
		entry->certain_ns = UINT64_MAX;
	if (!op_guest_modules_find(modules, address, &module))
		return true;
	if ((!entry || entry->version != module.version) && !enter(modules, &module, table, &entry))
		return false;
	if (!entry)
		return true;
	entry->certain_ns = 0;
	return !entry->is_new || read_symbols(modules, &module, entry, table);
}
