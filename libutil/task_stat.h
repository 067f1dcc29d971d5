// SPDX-License-Identifier: GPL-3.0-or-later
/* The fields of a task's file /proc/PID/stat. */
#pragma once

#include "libutil/text.h"

/* As proc(5) numbers them. */
enum op_stat_field {
	OP_STAT_STATE = 3,
	OP_STAT_PARENT = 4,
	OP_STAT_FLAGS = 9,
	OP_STAT_USER_TICKS = 14,
	OP_STAT_SYSTEM_TICKS = 15,
	OP_STAT_CHILDREN_USER_TICKS = 16,
	OP_STAT_CHILDREN_SYSTEM_TICKS = 17,
	OP_STAT_THREADS = 20,
	OP_STAT_START_TIME = 22,
};

/* Empty if @text has no such field. */
static inline struct op_span op_stat_field(struct op_span text, enum op_stat_field field)
{
	/* The name before them may hold anything, brackets included. */
	const char *name_end = text.size ? memrchr(text.at, ')', text.size) : NULL;
	struct op_span word = op_span_of("");

	if (!name_end)
		return word;
	text = (struct op_span){ name_end + 1, text.at + text.size - name_end - 1 };
	for (unsigned at = OP_STAT_STATE; at <= field; at++)
		if (!op_next_word(&text, &word))
			return op_span_of("");
	return word;
}

static inline bool op_stat_number(struct op_span text, enum op_stat_field field, uint64_t *ret)
{
	return op_span_number(op_stat_field(text, field), 10, ret);
}
