// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/output.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "libutil/file.h"
#include "libutil/place.h"
#include "libutil/rights.h"

#define OWN_FDS "/proc/self/fd"
#define COPY_STEP 65536

static struct op_error *write_error(const struct op_output_file *output)
{
	return op_error_from_errno(errno ?: EIO, "cannot write %s", output->path);
}

static void drop_draft(struct op_output_file *output)
{
	if (*output->draft_name)
		unlinkat(output->dir, output->draft_name, 0);
	*output->draft_name = '\0';
	op_closep(&output->draft);
}

void op_output_free(struct op_output_file *output)
{
	if (!output)
		return;
	fclosep(&output->stream);
	drop_draft(output);
	op_closep(&output->old);
	op_closep(&output->dir);
	free(output->name);
	free(output->path);
	free(output);
}

static struct op_output_file *new_output(const char *path)
{
	op_autooutput struct op_output_file *output = malloc(sizeof(*output));

	if (!output)
		return NULL;
	*output =
		(struct op_output_file){ .path = strdup(path), .dir = -1, .old = -1, .draft = -1 };
	return output->path ? op_steal(output) : NULL;
}

/* One that others who share the folder cannot guess, and so cannot take first. */
static bool choose_draft_name(struct op_output_file *output)
{
	uint64_t number;

	if (getrandom(&number, sizeof(number), 0) != sizeof(number))
		return false;
	snprintf(output->draft_name, sizeof(output->draft_name), ".draft-%016" PRIx64, number);
	return true;
}

static bool create_draft(struct op_output_file *output, mode_t mode)
{
	/* A file without a name can be given one only by way of /proc. */
	if (!access(OWN_FDS, X_OK))
		output->draft = openat(output->dir, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (output->draft < 0 && choose_draft_name(output))
		output->draft = openat(output->dir, output->draft_name,
				       O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	if (output->draft < 0)
		*output->draft_name = '\0';
	return output->draft >= 0;
}

/* The stream has its own descriptor, so that it can be closed, and checked, before the commit. */
static struct op_error *open_stream(struct op_output_file *output, int fd)
{
	op_autoclose int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (own < 0 || !(output->stream = fdopen(own, "w")))
		return write_error(output);
	op_steal_fd(&own);
	return NULL;
}

static struct op_error *begin_new(struct op_output_file *output, mode_t mode)
{
	return create_draft(output, mode) ? open_stream(output, output->draft)
					  : write_error(output);
}

static struct op_error *begin_over_old(struct op_output_file *output, enum op_occupant occupant)
{
	const bool is_descriptor = occupant == OP_OCCUPANT_DESCRIPTOR;
	struct stat status;

	/* With O_CREAT the kernel may refuse what a stranger has planted: fs.protected_regular. */
	output->old = openat(
		output->dir, output->name,
		O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC | (is_descriptor ? 0 : O_NOFOLLOW), 0666);
	if (output->old < 0 || fstat(output->old, &status))
		return write_error(output);
	if (!S_ISREG(status.st_mode))
		return open_stream(output, output->old);
	output->overwrites = is_descriptor || status.st_nlink > 1 || !create_draft(output, 0600) ||
			     !op_rights_copy(output->old, output->draft);
	if (output->overwrites) {
		drop_draft(output);
		output->draft = memfd_create("draft", MFD_CLOEXEC);
	}
	return output->draft < 0 ? write_error(output) : open_stream(output, output->draft);
}

struct op_error *op_output_open(const char *path, struct op_output_file **ret)
{
	op_autooutput struct op_output_file *output = new_output(path);
	enum op_occupant occupant;

	OP_TRY_ALLOC(output);
	OP_TRY(op_place_find(path, &output->dir, &output->name, &occupant));
	OP_TRY(occupant == OP_OCCUPANT_NONE ? begin_new(output, 0666)
					    : begin_over_old(output, occupant));
	*ret = op_steal(output);
	return NULL;
}

struct op_error *op_output_open_at(int dir, const char *name, mode_t mode, const char *path,
				   struct op_output_file **ret)
{
	op_autooutput struct op_output_file *output = new_output(path);

	OP_TRY_ALLOC(output && (output->name = strdup(name)));
	output->dir = fcntl(dir, F_DUPFD_CLOEXEC, 0);
	if (output->dir < 0)
		return write_error(output);
	OP_TRY(begin_new(output, mode));
	*ret = op_steal(output);
	return NULL;
}

static bool link_draft(const struct op_output_file *output, const char *name)
{
	char by_handle[32];

	snprintf(by_handle, sizeof(by_handle), OWN_FDS "/%d", output->draft);
	return !linkat(AT_FDCWD, by_handle, output->dir, name, AT_SYMLINK_FOLLOW);
}

static bool replace(struct op_output_file *output)
{
	if (!*output->draft_name) {
		if (link_draft(output, output->name))
			return true;
		/* Only a rename can take a name that is in use. */
		if (errno != EEXIST || !choose_draft_name(output) ||
		    !link_draft(output, output->draft_name))
			return false;
	}
	if (renameat(output->dir, output->draft_name, output->dir, output->name))
		return false;
	*output->draft_name = '\0';
	return true;
}

static bool copy_range(const struct op_output_file *output, off_t from, off_t to)
{
	char block[COPY_STEP];

	if (lseek(output->old, from, SEEK_SET) < 0)
		return false;
	for (ssize_t got; from < to; from += got) {
		got = op_file_pread(output->draft, block, OP_MIN(to - from, COPY_STEP), from);
		if (got <= 0 || !op_file_write(output->old, block, got))
			return false;
	}
	return true;
}

/* What needs more room goes first, so that a full disk shows while the old bytes are all there. */
static struct op_error *overwrite(const struct op_output_file *output)
{
	struct stat old, draft;

	if (fstat(output->old, &old) || fstat(output->draft, &draft))
		return write_error(output);
	if (!copy_range(output, old.st_size, draft.st_size) || fdatasync(output->old)) {
		struct op_error *err = write_error(output);

		return ftruncate(output->old, old.st_size)
			       ? op_error_advise(err, "its end is now spoiled")
			       : err;
	}
	if (!copy_range(output, 0, OP_MIN(old.st_size, draft.st_size)) ||
	    ftruncate(output->old, draft.st_size) || fdatasync(output->old))
		return op_error_advise(write_error(output), "it is now incomplete");
	return NULL;
}

static struct op_error *put_in_place(struct op_output_file *output)
{
	if (output->overwrites)
		return overwrite(output);
	if (replace(output))
		return NULL;
	/* That a file is mounted, for one, shows only now. */
	return output->old >= 0 ? overwrite(output) : write_error(output);
}

struct op_error *op_output_commit(struct op_output_file *output)
{
	sigset_t all, before;

	if (fflush(output->stream) || ferror(output->stream) || fclose(op_steal(output->stream)))
		return write_error(output);
	if (output->draft < 0)
		return NULL;
	/* Else a power cut could leave neither the old contents nor the new. */
	if (!faccessat(output->dir, output->name, F_OK, 0) && fdatasync(output->draft))
		return write_error(output);

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	struct op_error *err = put_in_place(output);

	drop_draft(output);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}
