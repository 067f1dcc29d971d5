// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/session.h"

#include <errno.h>
#include <grp.h>

#include "libop/store/segment.h"
#include "libutil/file.h"

#define NO_GROUP ((gid_t)-1)
#define LOCK_FILE "lock"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

struct op_error *op_session_find_group(const char *name, gid_t *ret)
{
	struct group entry, *found = NULL;
	size_t room = 1 << 20; /* the entry holds every member's name */
	op_autofree char *strings = malloc(room);
	uint64_t number;

	OP_TRY_ALLOC(strings);
	if (!getgrnam_r(name, &entry, strings, room, &found) && found)
		*ret = found->gr_gid;
	else if (op_span_number(op_span_of(name), 10, &number) && number < NO_GROUP)
		*ret = number;
	else
		return op_error_new(OP_ERR_USAGE,
				    "--session-group: there is no group \"%s\"; give a name from "
				    "`getent group`, or a number",
				    name);
	return NULL;
}

/* Whoever can write to the folder could have root write, read or remove files elsewhere. */
static struct op_error *check_trust(int fd, const char *path, const char *suffix)
{
	struct stat status;

	if (fstat(fd, &status))
		return op_error_from_errno(errno, "cannot examine %s%s", path, suffix);
	if (status.st_uid != geteuid())
		return op_error_new(
			OP_ERR_DENIED,
			"%s%s belongs to another user (uid %u); choose another --session-dir", path,
			suffix, status.st_uid);
	if (!geteuid() &&
	    ((status.st_mode & S_IWOTH) || ((status.st_mode & S_IWGRP) && status.st_gid)))
		return op_error_new(OP_ERR_DENIED,
				    "other users can write to %s%s, which is unsafe for root; "
				    "choose another --session-dir, or `chmod go-w` it",
				    path, suffix);
	return NULL;
}

static struct op_error *open_folders(struct op_session *session)
{
	struct op_error *err = op_make_folders(session->path, 0755);

	if (err)
		return op_error_advise(err, "choose another --session-dir");
	session->dir = open(session->path, FOLDER_FLAGS);
	if (session->dir < 0)
		return op_error_from_errno(errno, "cannot open the session directory %s",
					   session->path);
	OP_TRY(check_trust(session->dir, session->path, ""));

	session->samples = op_session_create_folder(session, session->dir, "samples");
	if (session->samples < 0)
		return op_error_from_errno(errno, "cannot open %s/samples", session->path);
	return check_trust(session->samples, session->path, "/samples");
}

struct op_error *op_session_open(const char *path, const char *group, struct op_session **ret)
{
	op_cleanup(op_session_closep) struct op_session *session = malloc(sizeof(*session));

	OP_TRY_ALLOC(session);
	*session = (struct op_session){ strdup(path), -1, -1, -1, NO_GROUP };
	OP_TRY_ALLOC(session->path);
	if (group)
		OP_TRY(op_session_find_group(group, &session->group));
	OP_TRY(open_folders(session));
	*ret = op_steal(session);
	return NULL;
}

bool op_session_lock_is_gone(const struct op_session *session)
{
	struct stat ours;

	return !fstat(session->lock, &ours) && op_file_is_gone(session->dir, LOCK_FILE, &ours);
}

void op_session_close(struct op_session *session)
{
	if (!session)
		return;
	if (session->lock >= 0 && !op_session_lock_is_gone(session))
		unlinkat(session->dir, LOCK_FILE, 0);
	op_closep(&session->lock);
	op_closep(&session->samples);
	op_closep(&session->dir);
	free(session->path);
	free(session);
}

/* -1 for a holder in another pid namespace. */
static pid_t holder_of(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	if (fcntl(fd, F_GETLK, &lock) || lock.l_type == F_UNLCK)
		return 0;
	return lock.l_pid > 0 ? lock.l_pid : -1;
}

struct op_error *op_session_lock(struct op_session *session, bool *ret_stale)
{
	for (;;) {
		/* Private: anyone who could open the file could hold a lock on it. */
		op_autoclose int fd = openat(session->dir, LOCK_FILE,
					     O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
		struct stat status;

		if (fd < 0 || fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) ||
		    fstat(fd, &status)) {
			if (fd < 0 || (errno != EAGAIN && errno != EACCES))
				return op_error_from_errno(errno, "cannot lock %s/" LOCK_FILE,
							   session->path);
			return op_error_new(OP_ERR_BUSY,
					    "a profiler (pid %d) is already recording to %s; stop "
					    "it, or choose another --session-dir",
					    holder_of(fd), session->path);
		}
		if (!status.st_nlink) /* the last holder removed it between our open and our lock */
			continue;

		/* The pid is a courtesy to scripts, and a full disk must not keep --reset out. */
		if (!ftruncate(fd, 0))
			dprintf(fd, "%d\n", getpid());
		if (ret_stale)
			*ret_stale = status.st_size > 0;
		session->lock = op_steal_fd(&fd);
		return NULL;
	}
}

pid_t op_session_holder(const char *path)
{
	op_autoclose int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	op_autoclose int fd = -1;

	return dir < 0 || op_failed(op_file_open(dir, LOCK_FILE, O_NOFOLLOW, NULL, &fd))
		       ? 0
		       : holder_of(fd);
}

static bool set_permissions(const struct op_session *session, int fd, bool is_folder)
{
	mode_t mode = is_folder ? 0750 : 0640;

	if (session->group == NO_GROUP)
		return !fchmod(fd, mode & 0700);
	return !fchown(fd, -1, session->group) && !fchmod(fd, mode);
}

int op_session_create_file(const struct op_session *session, int dir, const char *name, int flags)
{
	op_autoclose int fd = openat(dir, name, flags | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	return fd >= 0 && (session->group == NO_GROUP || set_permissions(session, fd, false))
		       ? op_steal_fd(&fd)
		       : -1;
}

int op_session_create_folder(const struct op_session *session, int dir, const char *name)
{
	bool is_new = !mkdirat(dir, name, 0700);

	if (!is_new && errno != EEXIST)
		return -1;

	op_autoclose int fd = openat(dir, name, FOLDER_FLAGS | O_NOFOLLOW);

	if (fd < 0 || (is_new && session->group != NO_GROUP && !set_permissions(session, fd, true)))
		return -1;
	return op_steal_fd(&fd);
}

/* Someone may have removed samples/. The descriptor keeps its number: other threads use it. */
static bool restore_samples(const struct op_session *session)
{
	struct stat status;

	if (fstat(session->samples, &status) || status.st_nlink)
		return true;

	op_autoclose int fd = op_session_create_folder(session, session->dir, "samples");

	if (fd < 0)
		return false;
	if (op_failed(check_trust(fd, session->path, "/samples"))) {
		errno = EPERM;
		return false;
	}
	return dup3(fd, session->samples, O_CLOEXEC) >= 0;
}

int op_session_create_current(const struct op_session *session)
{
	return restore_samples(session)
		       ? op_session_create_folder(session, session->samples, OP_CURRENT_PROFILE)
		       : -1;
}

enum level {
	SAMPLES,
	PROFILE,
	BINARIES
};

/* Files of an old sample tree are not ours to change. */
static bool is_ours(enum level level, const char *name)
{
	struct op_segment_id id;

	return level != PROFILE || op_segment_parse(name, &id) || !strcmp(name, OP_BINARIES_FOLDER);
}

static bool apply_below(const struct op_session *session, int dir, enum level level)
{
	op_cleanup(closedirp) DIR *listing = op_folder_list(dir, ".");

	for (const char *name; listing && (name = op_folder_next(listing));) {
		if (!is_ours(level, name))
			continue;

		op_autoclose int fd = openat(dir, name, FOLDER_FLAGS | O_NOFOLLOW);

		if (fd >= 0 && level != BINARIES) {
			if (!apply_below(session, fd, level + 1))
				return false;
		} else if (fd < 0 && !op_failed(op_file_open(dir, name, O_NOFOLLOW, NULL, &fd))) {
			if (!set_permissions(session, fd, false))
				return false;
		}
	}
	return listing && set_permissions(session, dir, true);
}

struct op_error *op_session_apply_group(const struct op_session *session)
{
	struct stat status;

	/* samples/ is changed last, so it speaks for everything below it. */
	if (!fstat(session->samples, &status) &&
	    (session->group == NO_GROUP
		     ? !(status.st_mode & 077)
		     : (status.st_mode & 077) == 050 && status.st_gid == session->group))
		return NULL;
	if (!apply_below(session, session->samples, SAMPLES))
		return op_error_from_errno(errno, "cannot set who may read %s/samples",
					   session->path);
	return NULL;
}

static bool has_current(const struct op_session *session)
{
	op_cleanup(closedirp) DIR *listing = op_folder_list(session->samples, OP_CURRENT_PROFILE);

	for (const char *name; listing && (name = op_folder_next(listing));)
		if (name[0] != '.' && strcmp(name, OP_BINARIES_FOLDER) != 0)
			return true;
	return false;
}

static struct op_error *rename_profile(const struct op_session *session, const char *from,
				       const char *to)
{
	if (renameat(session->samples, from, session->samples, to))
		return op_error_from_errno(errno, "cannot rename %s/samples/%s to %s",
					   session->path, from, to);
	fsync(session->samples);
	return NULL;
}

/* It leaves its name first, so that neither a new reader nor a crash meets half a profile. */
static struct op_error *remove_profile(const struct op_session *session, const char *name)
{
	OP_TRY(op_remove_tree(session->samples, OP_DRAFT_PREFIX));
	if (faccessat(session->samples, name, F_OK, AT_SYMLINK_NOFOLLOW))
		return NULL;

	/* A rename can fail on a full disk, which is when a removal is needed most. */
	bool renamed = !op_failed(rename_profile(session, name, OP_DRAFT_PREFIX));

	return op_remove_tree(session->samples, renamed ? OP_DRAFT_PREFIX : name);
}

struct op_error *op_session_save(const struct op_session *session, const char *name)
{
	if (!name[0] || name[0] == '.' || strchr(name, '/') || !strcmp(name, OP_CURRENT_PROFILE) ||
	    !strcmp(name, "all"))
		return op_error_new(OP_ERR_USAGE,
				    "cannot save as \"%s\"; choose a name other than \"current\" "
				    "and \"all\", with no slash and no leading dot",
				    name);
	if (!faccessat(session->samples, name, F_OK, AT_SYMLINK_NOFOLLOW))
		return op_error_new(OP_ERR_EXISTS,
				    "the profile %s/samples/%s already exists; choose another name",
				    session->path, name);
	if (!has_current(session))
		return op_error_new(
			OP_ERR_NOT_FOUND,
			"there are no samples to save in %s/samples/" OP_CURRENT_PROFILE,
			session->path);
	return rename_profile(session, OP_CURRENT_PROFILE, name);
}

struct op_error *op_session_reset(const struct op_session *session)
{
	if (!restore_samples(session))
		return op_error_from_errno(errno, "cannot open %s/samples", session->path);
	return remove_profile(session, OP_CURRENT_PROFILE);
}

struct op_error *op_session_rotate(const struct op_session *session)
{
	if (!has_current(session))
		return NULL;
	OP_TRY(remove_profile(session, OP_PREVIOUS_PROFILE));
	return rename_profile(session, OP_CURRENT_PROFILE, OP_PREVIOUS_PROFILE);
}
