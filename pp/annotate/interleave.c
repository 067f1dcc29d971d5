// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/annotate/interleave.h"

#include <inttypes.h>

#include "libutil/escape.h"
#include "pp/annotate/source_file.h"
#include "pp/symbols/problem.h"

#define CONTEXT_LINES 5

struct shown_file {
	struct op_source_file source;
	uint32_t furthest; /* the highest line that was shown */
};

void op_interleaver_free(struct op_interleaver *interleaver)
{
	op_map_each(entry, &interleaver->files) {
		struct shown_file *file = entry->value;

		op_source_file_free(&file->source);
		free(file);
	}
	op_map_free(&interleaver->files);
}

void op_interleaver_restart(struct op_interleaver *interleaver)
{
	interleaver->last = (struct op_position){ 0 };
	op_map_each(entry, &interleaver->files)
		((struct shown_file *)entry->value)->furthest = 0;
}

static struct op_error *file_of(struct op_interleaver *interleaver, const char *path,
				struct shown_file **ret)
{
	const struct op_listing *listing = interleaver->listing;

	*ret = op_map_get(&interleaver->files, (uintptr_t)path);
	if (*ret)
		return NULL;

	op_autofree struct shown_file *file = calloc(1, sizeof(*file));

	OP_TRY_ALLOC(file && op_map_put(&interleaver->files, (uintptr_t)path, file));
	*ret = op_steal(file);
	return op_tolerate(
		listing->notifier,
		op_source_file_read(&(*ret)->source, listing->options,
				    (struct op_rooted_path){ interleaver->root, .path = path }));
}

/* A line that is new comes with the few before it that have not been shown, as in objdump -S. */
static void put_source(const struct op_listing *listing, struct shown_file *file, uint32_t line,
		       struct op_buffer *out)
{
	size_t first = line > CONTEXT_LINES ? line - CONTEXT_LINES : 1;

	first = OP_MIN(OP_MAX(first, file->furthest + (size_t)1), line);
	for (; first <= line && first <= file->source.lines.count; first++) {
		op_put_margin(listing, NULL, out);
		op_put_source_line(&file->source, first, out);
		op_buffer_puts(out, "\n");
	}
	file->furthest = OP_MAX(file->furthest, line);
}

struct op_error *op_interleave(struct op_interleaver *interleaver, struct op_position position,
			       struct op_buffer *out)
{
	const struct op_listing *listing = interleaver->listing;
	struct shown_file *file = NULL;

	if (!position.file ||
	    (position.file == interleaver->last.file && position.line == interleaver->last.line))
		return NULL;
	interleaver->last = position;
	if (listing->options->source)
		OP_TRY(file_of(interleaver, position.file, &file));
	if (listing->options->line_numbers || !file || position.line > file->source.lines.count) {
		op_put_margin(listing, NULL, out);
		op_escape(out, position.file);
		op_buffer_printf(out, ":%" PRIu32 "\n", position.line);
	}
	if (file)
		put_source(listing, file, position.line, out);
	return NULL;
}
