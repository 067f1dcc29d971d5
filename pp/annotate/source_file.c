// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/annotate/source_file.h"

#include "libutil/escape.h"

#define MAX_SOURCE_SIZE (64 << 20)

void op_source_file_free(struct op_source_file *file)
{
	op_buffer_free(&file->text);
	op_vec_free(&file->lines);
}

/* Opens @top/@path, unless *@fd is open already. */
static void try_below(struct op_source_file *file, const char *top, const char *path, int *fd)
{
	op_autobuffer struct op_buffer whole = { 0 };

	if (*fd >= 0 || !top || file->text.failed)
		return;
	op_buffer_printf(&whole, "%s%s%s", top, top[0] ? "/" : "", path);
	file->text.failed = whole.failed;
	op_error_free(op_file_open(AT_FDCWD, op_buffer_text(&whole), 0, &file->status, fd));
}

static const char *without_base(const struct op_words *bases, const char *path)
{
	op_vec_each(base, bases) {
		struct op_span folder = op_span_of(*base);

		op_span_eat_suffix(&folder, "/");
		if (!strncmp(path, folder.at, folder.size) && path[folder.size] == '/')
			return path + folder.size + 1;
	}
	return path;
}

static int find(struct op_source_file *file, const struct op_annotate_options *options,
		const char *path)
{
	const char *rest = without_base(&options->base_dirs, path);
	int fd = -1;

	op_vec_each(folder, &options->search_dirs)
		try_below(file, *folder, rest, &fd);
	try_below(file, options->request->profile->archive, path, &fd);
	try_below(file, options->request->naming.root, path, &fd);
	try_below(file, "", path, &fd);
	op_vec_each(folder, &options->search_dirs)
		try_below(file, *folder, op_path_base(path), &fd);
	return fd;
}

/* Opens a guest's @path with @folder for its root, unless *@fd is open already. */
static void try_within(struct op_source_file *file, const char *folder, const char *path, int *fd)
{
	const struct op_guest_root root = { "", folder };

	if (*fd < 0)
		op_error_free(op_rooted_path_open((struct op_rooted_path){ &root, .path = path },
						  &file->status, fd));
}

static int find_for_guest(struct op_source_file *file, const struct op_annotate_options *options,
			  struct op_rooted_path where)
{
	const char *path = op_rooted_path_inner(where);
	int fd = -1;

	op_vec_each(folder, &options->search_dirs)
		try_within(file, *folder, without_base(&options->base_dirs, path), &fd);
	try_within(file, where.root->folder, path, &fd);
	op_vec_each(folder, &options->search_dirs)
		try_within(file, *folder, op_path_base(path), &fd);
	return fd;
}

struct op_error *op_source_file_read(struct op_source_file *file,
				     const struct op_annotate_options *options,
				     struct op_rooted_path where)
{
	const char *path = where.path;
	op_autoclose int fd =
		where.root ? find_for_guest(file, options, where) : find(file, options, path);

	OP_TRY(op_buffer_check(&file->text));
	if (fd < 0)
		return op_error_new(OP_ERR_NOT_FOUND,
				    "the source file %s could not be found; name its folder with "
				    "--search-dirs",
				    path);
	OP_TRY(op_file_read_fd(fd, path, MAX_SOURCE_SIZE, &file->text));

	struct op_span rest = op_span_skip_bom(op_buffer_span(&file->text));

	for (struct op_span line; op_next_line(&rest, &line);)
		OP_TRY_ALLOC(op_vec_push(&file->lines, line));
	return NULL;
}

void op_put_source_line(const struct op_source_file *file, size_t number, struct op_buffer *out)
{
	if (!number || number > file->lines.count)
		return;

	op_autofree char *copy = op_span_dup(file->lines.items[number - 1]);

	out->failed |= !copy;
	for (char *rest = copy; rest;) {
		op_escape(out, strsep(&rest, "\t"));
		if (rest)
			op_buffer_puts(out, "\t");
	}
}
