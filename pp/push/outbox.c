// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/push/outbox.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/file.h>

#include "libutil/file.h"

#define POSITION "position"

/* Whether @text is just @count numbers, with @separator between them. */
static bool read_numbers(struct op_span text, char separator, uint64_t *numbers, size_t count)
{
	struct op_span field;

	for (size_t i = 0; i < count; i++)
		if (!op_next_field(&text, separator, &field) ||
		    !op_span_number(field, 10, &numbers[i]) || numbers[i] > INT64_MAX)
			return false;
	return !op_next_field(&text, separator, &field);
}

static struct op_error *sync_folder(const struct op_outbox *outbox, const char *name)
{
	op_autoclose int dir = openat(outbox->dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0 || fsync(dir))
		return op_error_from_errno(errno, "cannot write %s/%s", outbox->path, name);
	return NULL;
}

/* Removes the files in the folder @name whose names begin with @prefix. */
static struct op_error *sweep(const struct op_outbox *outbox, const char *name, const char *prefix)
{
	op_cleanup(closedirp) DIR *listing = op_folder_list(outbox->dir, name);

	if (!listing)
		return op_error_from_errno(errno, "cannot read %s/%s", outbox->path, name);
	for (const char *file; (file = op_folder_next(listing));)
		if (!strncmp(file, prefix, strlen(prefix)) && unlinkat(dirfd(listing), file, 0))
			return op_error_from_errno(errno, "cannot remove %s/%s/%s", outbox->path,
						   name, file);
	return NULL;
}

/* Whoever can write there could have any file of ours sent or replaced. */
static struct op_error *check_session(const char *session_dir)
{
	struct stat status;

	if (stat(session_dir, &status))
		return op_error_advise(op_error_from_errno(errno, "cannot read %s", session_dir),
				       "start the profiler first, or correct SESSION_DIR");
	if (status.st_uid != geteuid())
		return op_error_new(OP_ERR_DENIED,
				    "%s belongs to another user; run domprof-push as that user",
				    session_dir);
	if (status.st_mode & S_IWOTH || (!geteuid() && status.st_mode & S_IWGRP))
		return op_error_new(OP_ERR_DENIED, "others can write to %s; chmod go-w it",
				    session_dir);
	return NULL;
}

struct op_error *op_outbox_open(const char *session_dir, struct op_outbox **ret)
{
	static const char *const boxes[] = { OP_OUTBOX, OP_HELD };
	op_cleanup(op_outbox_closep) struct op_outbox *outbox = calloc(1, sizeof(*outbox));

	OP_TRY_ALLOC(outbox);
	outbox->dir = -1;
	outbox->path = op_arena_printf(&outbox->arena, "%s/push", session_dir);
	outbox->position_path = op_arena_printf(&outbox->arena, "%s/push/" POSITION, session_dir);
	OP_TRY_ALLOC(outbox->path && outbox->position_path);
	OP_TRY(check_session(session_dir));
	OP_TRY(op_make_folders(outbox->path, 0700));
	outbox->dir = open(outbox->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (outbox->dir < 0 || flock(outbox->dir, LOCK_EX | LOCK_NB))
		return errno == EWOULDBLOCK
			       ? op_error_new(
					 OP_ERR_BUSY,
					 "another domprof-push is sending from %s; wait for it",
					 session_dir)
			       : op_error_from_errno(errno, "cannot lock %s", outbox->path);
	for (size_t i = 0; i < OP_ARRAY_SIZE(boxes); i++)
		if (mkdirat(outbox->dir, boxes[i], 0700) && errno != EEXIST)
			return op_error_from_errno(errno, "cannot make %s/%s", outbox->path,
						   boxes[i]);
	/* Drafts, which a kill has left. */
	OP_TRY(sweep(outbox, ".", POSITION "."));
	*ret = op_steal(outbox);
	return NULL;
}

void op_outbox_close(struct op_outbox *outbox)
{
	if (!outbox)
		return;
	if (outbox->dir >= 0)
		close(outbox->dir);
	op_arena_free(&outbox->arena);
	free(outbox);
}

struct op_error *op_outbox_read_position(struct op_outbox *outbox)
{
	op_autobuffer struct op_buffer text = { 0 };
	op_autoerror struct op_error *err =
		op_file_read(AT_FDCWD, outbox->position_path, 4096, &text);
	uint64_t numbers[3];

	if (err)
		return err->code == OP_ERR_NOT_FOUND ? NULL : op_steal(err);
	if (!read_numbers(op_span_trim(op_buffer_span(&text)), ' ', numbers, 3))
		return op_error_new(OP_ERR_CORRUPT,
				    "%s is damaged; say where to go on, with --since=TIME",
				    outbox->position_path);
	outbox->position = (struct op_position){ numbers[0], numbers[1], numbers[2] };
	return outbox->position.queued_ns ? NULL : sweep(outbox, OP_OUTBOX, "");
}

struct op_error *op_outbox_advance(struct op_outbox *outbox, struct op_position position)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
					  op_timespec_of(position.queued_ns ?: position.done_ns) };
	char line[64];
	int size = snprintf(line, sizeof(line), "%" PRIu64 " %" PRIu64 " %d\n", position.done_ns,
			    position.queued_ns, position.was_stored);

	OP_TRY(op_file_replace(outbox->position_path, 0600, line, size));
	/* This makes the file the session's OP_BOOKMARK. */
	if (utimensat(AT_FDCWD, outbox->position_path, times, AT_SYMLINK_NOFOLLOW))
		return op_error_from_errno(errno, "cannot set the time of %s",
					   outbox->position_path);
	OP_TRY(sync_folder(outbox, "."));
	outbox->position = position;
	return position.queued_ns ? NULL : sweep(outbox, OP_OUTBOX, "");
}

static int compare_parts(const void *a, const void *b)
{
	const struct op_part *x = a, *y = b;

	return OP_COMPARE(x->minute.from_ns, y->minute.from_ns) ?: OP_COMPARE(x->number, y->number);
}

struct op_error *op_outbox_list(const struct op_outbox *outbox, const char *box,
				op_part_list *parts)
{
	op_cleanup(closedirp) DIR *listing = op_folder_list(outbox->dir, box);
	uint64_t numbers[4];

	if (!listing)
		return op_error_from_errno(errno, "cannot read %s/%s", outbox->path, box);
	for (const char *name; (name = op_folder_next(listing));) {
		if (!read_numbers(op_span_of(name), '-', numbers, 4))
			continue;

		struct op_part part = { box, { numbers[0], numbers[1] }, numbers[2], numbers[3] };

		OP_TRY_ALLOC(op_vec_push(parts, part));
	}
	op_vec_sort(parts, compare_parts);
	return NULL;
}

char *op_outbox_path(const struct op_outbox *outbox, const struct op_part *part)
{
	char *path;

	if (asprintf(&path, "%s/%s/%" PRIu64 "-%" PRIu64 "-%" PRIu64 "-%" PRIu64, outbox->path,
		     part->box, part->minute.from_ns, part->minute.to_ns, part->number,
		     part->strikes) < 0)
		return NULL;
	return path;
}

struct op_error *op_outbox_add(const struct op_outbox *outbox, const struct op_part *part,
			       const struct op_buffer *bytes)
{
	op_autofree char *path = op_outbox_path(outbox, part);

	OP_TRY_ALLOC(path);
	OP_TRY(op_file_replace(path, 0600, bytes->data, bytes->size));
	return sync_folder(outbox, part->box);
}

struct op_error *op_outbox_remove(const struct op_outbox *outbox, const struct op_part *part)
{
	op_autofree char *path = op_outbox_path(outbox, part);

	OP_TRY_ALLOC(path);
	if (unlink(path))
		return op_error_from_errno(errno, "cannot remove %s", path);
	return sync_folder(outbox, part->box);
}

struct op_error *op_outbox_hold(const struct op_outbox *outbox, const struct op_part *part,
				uint64_t strikes)
{
	const struct op_part held = { OP_HELD, part->minute, part->number, strikes };
	op_autofree char *from = op_outbox_path(outbox, part), *to = op_outbox_path(outbox, &held);

	OP_TRY_ALLOC(from && to);
	if (rename(from, to))
		return op_error_from_errno(errno, "cannot write %s", to);
	OP_TRY(sync_folder(outbox, OP_HELD));
	return sync_folder(outbox, part->box);
}
