// SPDX-License-Identifier: GPL-3.0-or-later
/* The settings on a command line, for the commands that take all of them. */
#pragma once

#include <popt.h>

#include "libop/settings/settings.h"

/* The rows' vals start here; a command's own must be lower. */
#define OP_FIRST_SETTING_OPTION 0x100

extern const struct poptOption op_setting_options[];

enum op_lifetime {
	OP_KEPT,
	OP_KEPT_BY_SETUP, /* beside a start action it lasts for that daemon, unless with --setup
			   */
	OP_NEVER_KEPT,
};

struct op_setting_change {
	const char *option;
	const char *value; /* borrowed; NULL for a flag */
	enum op_lifetime lifetime;
};

typedef OP_VEC(struct op_setting_change) op_setting_changes;

/* Notes the row of op_setting_options[] that has @val. */
op_must_check struct op_error *op_setting_changes_add(op_setting_changes *changes, int val,
						      const char *value);

/* Applies, in order, those with a lifetime up to @shortest. The first event starts a new list. */
op_must_check struct op_error *op_setting_changes_apply(const op_setting_changes *changes,
							enum op_lifetime shortest,
							struct op_settings *settings);

/* Whether one of @changes is spelled @option. */
bool op_setting_changes_have(const op_setting_changes *changes, const char *option);
