// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/modules/module_list.h"

#include "libop/image/tables.h"
#include "libutil/hash.h"

/* However often the list changes, a search takes no more steps than this in the long run. */
#define STEPS_PER_SEARCH 4
#define MAX_CODE_SIZE (256 << 20)

static uint64_t next_link(const struct op_linux_view *view, uint64_t link)
{
	return op_guest_memory_word(view->memory, link);
}

/* Taking a module off the list spoils its pointer to the one before. */
static bool is_linked(const struct op_linux_view *view, uint64_t link)
{
	uint64_t previous = op_guest_memory_word(view->memory, link + sizeof(uint64_t));

	return link && previous && next_link(view, previous) == link;
}

static uint64_t module_of(const struct op_linux_view *view, uint64_t link)
{
	return link - op_linux_at(view, 0, OP_MODULE_LIST);
}

static struct op_module_hint read_hint(const struct op_linux_view *view, uint64_t module)
{
	return (struct op_module_hint){ module, op_linux_get(view, module, OP_MODULE_TEXT_START),
					op_linux_get(view, module, OP_MODULE_TEXT_SIZE) };
}

/* A module that is rebuilt comes back with the same name and addresses, but a new id in sysfs. */
static void describe(const struct op_linux_view *view, uint64_t module, struct op_guest_module *ret)
{
	const struct op_module_hint code = read_hint(view, module);
	const uint64_t symbols = op_linux_get(view, module, OP_MODULE_KALLSYMS);
	const uint64_t marks[] = {
		module,
		code.start,
		code.size,
		op_linux_get(view, op_linux_get(view, module, OP_MODULE_SYSFS_NODE), OP_KERNFS_ID),
		op_linux_get(view, symbols, OP_KALLSYMS_SYMBOLS),
		op_linux_get(view, symbols, OP_KALLSYMS_COUNT),
	};

	*ret = (struct op_guest_module){ .address = module,
					 .start = code.start,
					 .size = code.size };
	op_guest_memory_string(view->memory, op_linux_at(view, module, OP_MODULE_NAME), ret->name,
			       sizeof(ret->name));
	ret->version = op_hash_string(op_hash_bytes(0, marks, sizeof(marks)), ret->name) ?: 1;
}

bool op_guest_module_read(const struct op_linux_view *view, uint64_t address,
			  struct op_guest_module *ret)
{
	/* A module is unformed before its tables are ready, and again before they are freed. */
	if ((int64_t)op_linux_get(view, address, OP_MODULE_STATE) ==
		    view->layout->constants[OP_MODULE_UNFORMED] ||
	    !is_linked(view, op_linux_at(view, address, OP_MODULE_LIST)))
		return false;
	describe(view, address, ret);
	return *ret->name && ret->start >= OP_LINUX_MAP_START &&
	       ret->size <= OP_MIN(MAX_CODE_SIZE, UINT64_MAX - ret->start);
}

static bool covers(const struct op_module_hint *hint, uint64_t address)
{
	return address - hint->start < hint->size;
}

static bool confirm(const struct op_linux_view *view, const struct op_module_hint *hint,
		    uint64_t address, struct op_guest_module *ret)
{
	return op_guest_module_read(view, hint->address, ret) && address - ret->start < ret->size;
}

/* A new module goes to the front, so while the same one is there, none is new. */
static void restart_if_changed(struct op_guest_module_list *list, const struct op_linux_view *view,
			       uint64_t head)
{
	uint64_t first = next_link(view, head);
	struct op_guest_module newest;

	if (!first || first == head)
		return;
	describe(view, module_of(view, first), &newest);
	if (newest.version == list->newest || op_guest_memory_is_exhausted(view->memory))
		return;
	list->newest = newest.version;
	list->next = first;
	list->count = 0;
}

/* Goes on only as far as the module that holds @address, since each is on a page of its own. */
static const struct op_module_hint *walk_on(struct op_guest_module_list *list,
					    const struct op_linux_view *view, uint64_t head,
					    uint64_t address)
{
	while (list->next && list->count < OP_MAX_GUEST_MODULES &&
	       list->debt < OP_MAX_GUEST_MODULES) {
		struct op_module_hint *hint = &list->hints[list->count];
		uint64_t next = next_link(view, list->next);
		bool is_whole = next && next != list->next && is_linked(view, list->next);

		list->debt++;
		*hint = read_hint(view, module_of(view, list->next));
		if (op_guest_memory_is_exhausted(view->memory))
			break;
		if (!is_whole) {
			list->newest = list->next = 0;
			break;
		}
		list->next = next == head ? 0 : next;
		list->count++;
		if (covers(hint, address))
			return hint;
	}
	return NULL;
}

bool op_guest_module_list_find(struct op_guest_module_list *list, const struct op_linux_view *view,
			       uint64_t address, struct op_guest_module *ret)
{
	const uint64_t head = view->layout->symbols[OP_SYMBOL_MODULES];
	const struct op_module_hint *hint = list->hints, *end = hint + list->count;

	if (!head || !op_linux_has(view, OP_MODULE_LIST))
		return false;
	while (hint < end && !covers(hint, address))
		hint++;
	if (hint < end && confirm(view, hint, address, ret))
		return true;
	list->debt -= OP_MIN(list->debt, STEPS_PER_SEARCH);
	restart_if_changed(list, view, head);
	hint = walk_on(list, view, head, address);
	return hint && confirm(view, hint, address, ret);
}
