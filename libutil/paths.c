// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/paths.h"

#include "libutil/file.h"

void op_path_below(struct op_buffer *out, const char *folder, const char *path)
{
	struct op_span rest = op_span_of(path);

	op_buffer_puts(out, folder);

	size_t top = out->size;

	for (struct op_span name; op_next_field(&rest, '/', &name) && !out->failed;) {
		if (op_span_is(name, "..")) {
			if (out->size > top)
				op_buffer_resize(out, strrchr(out->data, '/') - out->data);
		} else if (name.size && !op_span_is(name, ".")) {
			op_buffer_printf(out, "/%.*s", OP_SPAN_ARGS(name));
		}
	}
}

struct op_error *op_make_parents(const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash || slash == path)
		return NULL;

	op_autofree char *folder = strndup(path, slash - path);

	OP_TRY_ALLOC(folder);
	return op_make_folders(folder, 0755);
}
