// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/export/lines.h"

struct op_error *op_lines_add(struct op_lines *lines, uint64_t first, uint64_t second)
{
	OP_TRY(op_buffer_check(&lines->draft));

	uint32_t id =
		op_strings_add(&lines->texts, op_buffer_text(&lines->draft), lines->draft.size);

	OP_TRY_ALLOC(id != OP_NONE);
	if (id == lines->list.count)
		OP_TRY_ALLOC(op_vec_push(&lines->list,
					 (struct op_line){ .text = lines->texts.list.items[id] }));
	lines->list.items[id].sums[0] += first;
	lines->list.items[id].sums[1] += second;
	op_buffer_resize(&lines->draft, 0);
	return NULL;
}

void op_lines_free(struct op_lines *lines)
{
	op_vec_free(&lines->list);
	op_buffer_free(&lines->draft);
	op_strings_free(&lines->texts);
}
