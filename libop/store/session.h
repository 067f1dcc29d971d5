// SPDX-License-Identifier: GPL-3.0-or-later
/* The session directory, as those who change it see it. Readers need only libop/store/reader.h. */
#pragma once

#include <sys/types.h>

#include "libutil/error.h"

#define OP_CURRENT_PROFILE "current"
#define OP_PREVIOUS_PROFILE "previous"
#define OP_BINARIES_FOLDER "binaries" /* in a profile */
/* Begins the name of a file that is not yet, or no longer, part of a profile. */
#define OP_DRAFT_PREFIX ".draft"
/*
 * In the session directory. Its modification time is how far domprof-push has read, and history is
 * kept fine enough to be cut there.
 */
#define OP_BOOKMARK "push/position"

struct op_session {
	char *path;
	int dir, samples; /* the directory, and its samples/ */
	int lock;	  /* -1 unless we hold it */
	gid_t group;	  /* who may read; -1 for no one but the owner */
};

/* The group that @name stands for: a name, or else a number. */
op_must_check struct op_error *op_session_find_group(const char *name, gid_t *ret);

/*
 * Creates what is missing. Refuses a directory that belongs to another user and, for root, one that
 * others can write to. @group is a name, a number or NULL.
 */
op_must_check struct op_error *op_session_open(const char *path, const char *group,
					       struct op_session **ret);
/* Unlocks too. */
void op_session_close(struct op_session *session);
OP_DEFINE_CLEANUP(struct op_session, op_session_close)

/*
 * Makes this process the only writer, and puts its pid into the file "lock". OP_ERR_BUSY names the
 * holder. The lock dies with the process, so a pid in the file means nothing by itself;
 * @ret_stale (may be NULL) tells that the last holder left one there.
 */
op_must_check struct op_error *op_session_lock(struct op_session *session, bool *ret_stale);

/* Whether the file that we locked has been removed or replaced, so that it keeps no one out. */
bool op_session_lock_is_gone(const struct op_session *session);

/* Who holds the lock of the directory @path, or 0. Changes nothing. Not for the holder itself. */
pid_t op_session_holder(const char *path);

/* Creates or opens a file in @dir, with the session's permissions. -1 with errno set on failure. */
int op_session_create_file(const struct op_session *session, int dir, const char *name, int flags);
/* The same for a folder. */
int op_session_create_folder(const struct op_session *session, int dir, const char *name);
/* The same for the current profile's folder, and for samples/ if that has been removed. */
int op_session_create_current(const struct op_session *session);

/* The rest need the lock, and no open writer. */

/* Gives all profiles the permissions that the session's group calls for. */
op_must_check struct op_error *op_session_apply_group(const struct op_session *session);

/* Renames the current profile. OP_ERR_EXISTS if @name is taken; OP_ERR_NOT_FOUND if there is none.
 */
op_must_check struct op_error *op_session_save(const struct op_session *session, const char *name);
/* Removes the current profile. */
op_must_check struct op_error *op_session_reset(const struct op_session *session);
/* The current profile, if there is one, replaces the previous one. */
op_must_check struct op_error *op_session_rotate(const struct op_session *session);
