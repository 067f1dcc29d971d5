// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/top/cell.h"

#include <inttypes.h>

#include "pp/export/walk.h"
#include "pp/profile/unsampled.h"

static const char *why_no_caller(const struct op_slice *slice, const struct op_sample *sample)
{
	if (!slice->setup.callgraph)
		return "(no call stacks are recorded: see opcontrol --callgraph)";
	return sample->key.flags & OP_SAMPLE_TRUNCATED ? OP_MARK_TRUNCATED : "(no caller)";
}

static void find_function(struct op_cell *cell, const struct op_snapshot *snapshot,
			  const struct op_sample *sample, uint32_t depth)
{
	const struct op_slice *slice = snapshot->profile->data;
	uint32_t stack = sample->key.stack;

	for (; depth && stack != OP_NONE; depth--)
		stack = slice->stacks.items[stack].caller;
	if (stack == OP_NONE) {
		op_buffer_puts(&cell->name, why_no_caller(slice, sample));
		op_buffer_puts(&cell->key, "0:");
		return;
	}

	uint32_t frame = slice->stacks.items[stack].frame, image = slice->frames.items[frame].image;
	struct op_label label = snapshot->profile->labels[image].own;

	cell->image = label.brief;
	cell->is_inside_guest = op_image_is_inside_guest(slice, &slice->images.items[image]);
	op_buffer_puts(&cell->name, snapshot->functions[frame] ?: OP_NO_SYMBOLS);
	op_buffer_printf(&cell->key, "%zu:%s", strlen(label.full), label.full);
}

static void put_value(struct op_buffer *out, const struct op_slice *slice,
		      const struct op_sample *sample, enum op_by key)
{
	bool is_number = op_key_bit(key) & OP_BY_NUMBERS;
	uint32_t number = is_number ? op_key_number(&sample->key, key) : OP_NONE;
	const char *text = is_number ? NULL : op_key_text(slice, &sample->key, key);

	if (op_sample_is_unsampled(slice, sample))
		op_buffer_puts(out, OP_UNSAMPLED);
	else if (number != OP_NONE)
		op_buffer_printf(out, "%" PRIu32, number);
	else if (text)
		op_buffer_puts(out, key == OP_BY_PROCESS ? op_process_name(text) : text);
	else
		op_buffer_puts(out, OP_UNKNOWN_VALUE);
	/* A guest's tasks are its own, whatever they are called. */
	if (op_key_bit(key) & OP_BY_TASK && op_is_guest(slice, sample->key.domain)) {
		op_buffer_puts(out, " (");
		op_put_domain_title(out, slice, sample->key.domain);
		op_buffer_puts(out, ")");
	}
}

struct op_error *op_cell_find(struct op_cell *cell, const struct op_snapshot *snapshot,
			      const struct op_sample *sample, struct op_board_list list)
{
	const struct op_profile *profile = snapshot->profile;

	op_buffer_resize(&cell->key, 0);
	op_buffer_resize(&cell->name, 0);
	cell->image = "";
	cell->is_inside_guest = false;
	if (list.key == OP_BY_DOMAIN)
		op_put_domain_title(&cell->name, profile->data, sample->key.domain);
	else if (list.key == OP_BY_IMAGE)
		op_buffer_puts(&cell->name,
			       profile->labels[op_sample_image(profile->data, sample)].own.full);
	else if (list.key == OP_BY_FUNCTION)
		find_function(cell, snapshot, sample, list.depth);
	else
		put_value(&cell->name, profile->data, sample, list.key);
	op_buffer_puts(&cell->key, op_buffer_text(&cell->name));
	OP_TRY(op_buffer_check(&cell->name));
	return op_buffer_check(&cell->key);
}

void op_cell_free(struct op_cell *cell)
{
	op_buffer_free(&cell->key);
	op_buffer_free(&cell->name);
}

/* A function's key begins with the length of its image's label, a colon, and that label. */
const char *op_cell_name_in(const char *key, struct op_board_list list)
{
	char *colon;

	if (list.key != OP_BY_FUNCTION)
		return key;

	size_t size = strtoul(key, &colon, 10);

	return colon + 1 + size;
}
