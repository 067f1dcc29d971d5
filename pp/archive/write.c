// SPDX-License-Identifier: GPL-3.0-or-later
/* Carries out the plan of an archive. */
#include <errno.h>
#include <sys/sendfile.h>

#include "libutil/file.h"
#include "libutil/paths.h"
#include "pp/archive/archive.h"

static bool same_file(const char *path, const struct stat *status)
{
	struct stat other;

	return !stat(path, &other) && other.st_dev == status->st_dev &&
	       other.st_ino == status->st_ino;
}

/* No more than @size bytes: the daemon may still be appending. False with errno set on failure. */
static bool copy_bytes(int from, int to, off_t size)
{
	for (off_t done = 0; done < size;) {
		ssize_t sent = sendfile(to, from, &done, size - done);

		if (sent <= 0)
			return !sent;
	}
	return true;
}

static struct op_error *copy_file(const char *folder, const struct op_copy *copy)
{
	op_autobuffer struct op_buffer target = { 0 };
	op_autoclose int from = -1;
	op_autooutput struct op_output_file *output = NULL;
	struct stat status;

	op_path_below(&target, folder, copy->to);
	OP_TRY(op_buffer_check(&target));
	OP_TRY(op_rooted_path_open(copy->from, &status, &from));
	if (same_file(target.data, &status))
		return NULL;
	/* Never a set-id file. */
	OP_TRY(op_create_below(folder, copy->to, (status.st_mode & 0755) | 0600, &output));

	const struct timespec times[] = { status.st_atim, status.st_mtim };
	const int to = fileno(output->stream);

	if (!copy_bytes(from, to, status.st_size) || futimens(to, times))
		return op_error_from_errno(errno, "cannot copy %s to %s", copy->from.path,
					   target.data);
	return op_output_commit(output);
}

static struct op_error *check_folder(const struct op_archive *archive, const char *folder)
{
	struct stat root;

	if (!stat("/", &root) && same_file(folder, &root))
		return op_error_new(OP_ERR_USAGE,
				    "an archive in / would replace this machine's files; choose "
				    "another folder");
	op_vec_each(profile, &archive->profiles) {
		op_autobuffer struct op_buffer path = { 0 };

		op_path_below(&path, folder, *profile);
		OP_TRY(op_buffer_check(&path));
		if (!access(path.data, F_OK))
			return op_error_new(
				OP_ERR_EXISTS,
				"%s exists already; remove it, or choose another folder",
				path.data);
	}
	return NULL;
}

struct op_error *op_archive_write(const struct op_archive *archive, const char *folder)
{
	OP_TRY(op_make_folders(folder, 0700));
	OP_TRY(check_folder(archive, folder));
	op_vec_each(copy, &archive->copies) {
		struct op_error *err = copy->is_excerpted ? NULL : copy_file(folder, copy);

		if (err)
			return op_error_advise(err, "the archive in %s is incomplete", folder);
	}
	return NULL;
}
