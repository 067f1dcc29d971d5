// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/own_notes.h"

#include "libop/store/binaries.h"
#include "libutil/text.h"

/* What follows the path in such a warning. Stored profiles have these words. */
#define AFTER_PATH " was kept"

/* The first @nr_own of @paths are those of the images. Others are added as they are looked up. */
static struct op_error *concerns(const char *text, struct op_strings *paths, size_t nr_own,
				 bool *ret)
{
	struct op_span rest = op_span_of(text);
	const char *end = op_span_eat(&rest, OP_NO_COPY_NOTE) ? strstr(rest.at, AFTER_PATH) : NULL;

	/* A path may have those words in it too. */
	for (*ret = !end; end && !*ret; end = strstr(end + 1, AFTER_PATH)) {
		uint32_t id = op_strings_add(paths, rest.at, end - rest.at);

		OP_TRY_ALLOC(id != OP_NONE);
		*ret = id < nr_own;
	}
	return NULL;
}

struct op_error *op_notes_keep_own(struct op_slice *data)
{
	op_cleanup(op_strings_free) struct op_strings paths = { 0 };
	size_t nr_kept = 0;

	op_vec_each(image, &data->images)
		OP_TRY_ALLOC(op_strings_intern(&paths, image->path));

	const size_t nr_own = paths.list.count;

	op_vec_each(note, &data->notes) {
		bool is_own;

		OP_TRY(concerns(note->text, &paths, nr_own, &is_own));
		if (is_own)
			data->notes.items[nr_kept++] = *note;
	}
	data->notes.count = nr_kept;
	op_index_free(&data->note_index);
	return NULL;
}
