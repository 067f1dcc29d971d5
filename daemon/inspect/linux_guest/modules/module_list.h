// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Finds a guest's modules in its kernel's list. What an earlier walk has seen is only a hint: each
 * answer is read again from the module itself.
 */
#pragma once

#include "daemon/inspect/linux_guest/memory/view.h"

#define OP_MAX_GUEST_MODULES 1024
#define OP_MODULE_NAME_SIZE 64

struct op_guest_module {
	uint64_t address;     /* of its struct module */
	uint64_t start, size; /* of its code */
	uint64_t version;     /* differs each time that a module is loaded; never 0 */
	char name[OP_MODULE_NAME_SIZE];
};

/* A zeroed one knows of no module. */
struct op_guest_module_list {
	struct op_module_hint {
		uint64_t address, start, size;
	} hints[OP_MAX_GUEST_MODULES];
	size_t count;
	uint64_t newest; /* the version of the first module when the walk began, or 0 */
	uint64_t next;	 /* the link at which the walk goes on, or 0 */
	size_t debt;	 /* steps that later searches have yet to pay for */
};

/* The module whose code holds @address right now. */
bool op_guest_module_list_find(struct op_guest_module_list *list, const struct op_linux_view *view,
			       uint64_t address, struct op_guest_module *ret);

/*
 * False unless the struct module at @address is loaded. If the allowance is used up, the version
 * may be one that no module has.
 */
bool op_guest_module_read(const struct op_linux_view *view, uint64_t address,
			  struct op_guest_module *ret);
