// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/paths.h"

#include <errno.h>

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

/* Moves *@dir down to its folder @name, which is made if need be. @path is for errors. */
static struct op_error *descend(int *dir, const char *name, const char *path)
{
	op_autoclose int parent = op_steal_fd(dir);

	if (mkdirat(parent, name, 0755) && errno != EEXIST)
		return op_error_from_errno(errno, "cannot create the folder %s", path);
	*dir = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (*dir >= 0)
		return NULL;
	if (errno == ENOTDIR)
		return op_error_new(OP_ERR_EXISTS,
				    "%s is a link or a file where a folder is needed; remove it, "
				    "or choose another output folder",
				    path);
	return op_error_from_errno(errno, "cannot open %s", path);
}

struct op_error *op_create_below(const char *folder, const char *path, mode_t mode,
				 struct op_output_file **ret)
{
	op_autobuffer struct op_buffer target = { 0 };

	op_path_below(&target, folder, path);
	OP_TRY(op_buffer_check(&target));
	if (target.size == strlen(folder))
		return op_error_new(OP_ERR_CORRUPT, "\"%s\" is not the path of a file", path);
	OP_TRY(op_make_folders(folder, 0755));

	op_autoclose int dir = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	char *name = target.data + strlen(folder) + 1;

	if (dir < 0)
		return op_error_from_errno(errno, "cannot open %s", folder);
	for (char *slash; (slash = strchr(name, '/')); name = slash + 1) {
		*slash = '\0';
		OP_TRY(descend(&dir, name, target.data));
		*slash = '/';
	}
	return op_output_open_at(dir, name, mode, target.data, ret);
}
