// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/place.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "libutil/file.h"

#define MAX_LINKS 40 /* as in the kernel */

struct walk {
	const char *path; /* as it was given */
	int dir;
	char rest[PATH_MAX]; /* from @dir */
	bool has_arrived;
	enum op_occupant occupant;
};

static void end_walk(struct walk *walk)
{
	op_closep(&walk->dir);
}

static struct op_error *failure(const struct walk *walk, int errnum)
{
	return op_error_from_errno(errnum, "cannot write %s", walk->path);
}

static struct op_error *arrive(struct walk *walk, enum op_occupant occupant)
{
	walk->has_arrived = true;
	walk->occupant = occupant;
	return NULL;
}

/* Moves to the last folder of the rest, of which only a name is then left. */
static struct op_error *enter_folder(struct walk *walk)
{
	const char *name = op_path_base(walk->rest);
	op_autofree char *folder = strndup(walk->rest, name - walk->rest);
	op_autoclose int from = op_steal_fd(&walk->dir);

	OP_TRY_ALLOC(folder);
	walk->dir = openat(from, *folder ? folder : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (walk->dir < 0)
		return failure(walk, errno);
	if (!*name)
		return failure(walk, *folder ? EISDIR : ENOENT);
	memmove(walk->rest, name, strlen(name) + 1);
	return NULL;
}

/* The rule of fs.protected_symlinks, which the kernel applies only to links that it follows. */
static bool is_planted(const struct stat *link, const struct stat *folder)
{
	return (folder->st_mode & S_ISVTX) && (folder->st_mode & S_IWOTH) &&
	       link->st_uid != geteuid() && link->st_uid != folder->st_uid;
}

static struct op_error *step(struct walk *walk)
{
	struct stat status, folder;
	struct statfs system;

	OP_TRY(enter_folder(walk));

	/* Through a handle, the link that is read is the one that was judged. */
	op_autoclose int handle = openat(walk->dir, walk->rest, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (handle < 0 && errno == ENOENT)
		return arrive(walk, OP_OCCUPANT_NONE);
	if (handle < 0 || fstat(handle, &status) || fstat(walk->dir, &folder))
		return failure(walk, errno);
	if (!S_ISLNK(status.st_mode))
		return arrive(walk, OP_OCCUPANT_FILE);
	if (!fstatfs(handle, &system) && system.f_type == PROC_SUPER_MAGIC)
		return arrive(walk, OP_OCCUPANT_DESCRIPTOR);
	if (is_planted(&status, &folder))
		return op_error_new(OP_ERR_DENIED,
				    "cannot write %s: %s is another user's link in a shared "
				    "folder; choose another name",
				    walk->path, walk->rest);

	ssize_t size = readlinkat(handle, "", walk->rest, sizeof(walk->rest) - 1);

	if (size < 0)
		return failure(walk, errno);
	walk->rest[size] = '\0';
	return NULL;
}

struct op_error *op_place_find(const char *path, int *ret_dir, char **ret_name,
			       enum op_occupant *ret_occupant)
{
	op_cleanup(end_walk) struct walk walk = { path, .dir = AT_FDCWD };

	if (snprintf(walk.rest, sizeof(walk.rest), "%s", path) >= PATH_MAX)
		return failure(&walk, ENAMETOOLONG);
	for (int links = 0; !walk.has_arrived; links++)
		OP_TRY(links > MAX_LINKS ? failure(&walk, ELOOP) : step(&walk));
	OP_TRY_ALLOC(*ret_name = strdup(walk.rest));
	*ret_dir = op_steal_fd(&walk.dir);
	*ret_occupant = walk.occupant;
	return NULL;
}
