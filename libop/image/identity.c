// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/image/identity.h"

#include <elf.h>
#include <errno.h>
#include <sys/stat.h>

#include "libop/image/notes.h"
#include "libop/image/stamp.h"
#include "libutil/clock.h"

#define BUILD_ID_SEARCH                                        \
	{                                                      \
		.owner = ELF_NOTE_GNU, .type = NT_GNU_BUILD_ID \
	}

/* Of an overlong id, the start will do. */
static bool take_build_id(struct op_cursor contents, struct op_build_id *ret)
{
	if (!contents.left)
		return false;
	*ret = (struct op_build_id){ .size = OP_MIN(contents.left, OP_BUILD_ID_MAX) };
	op_cursor_copy(&contents, ret->bytes, ret->size);
	return true;
}

bool op_identity_is_same_file(const struct op_identity *a, const struct op_identity *b)
{
	return a->device == b->device && a->inode == b->inode && a->size == b->size &&
	       a->mtime_ns == b->mtime_ns;
}

struct op_error *op_identity_of_file(int fd, const char *name, struct op_identity *ret)
{
	return op_identity_recall(fd, name, NULL, ret);
}

struct op_error *op_identity_recall(int fd, const char *name, const struct op_identity *earlier,
				    struct op_identity *ret)
{
	const uint64_t now_ns = op_clock_ns(CLOCK_REALTIME);
	struct op_note_search search = BUILD_ID_SEARCH;
	struct statfs disk;
	struct stat status;

	if (fstat(fd, &status))
		return op_error_from_errno(errno, "cannot examine %s", name);
	*ret = (struct op_identity){
		.device = status.st_dev,
		.inode = status.st_ino,
		.size = status.st_size,
		.mtime_ns = op_timespec_ns(status.st_mtim),
	};

	/* It is taken before the file is read, so no write meanwhile can go under it. */
	const uint32_t stamp = fstatfs(fd, &disk) ? 0 : op_file_stamp(&disk, &status, now_ns);

	if (earlier && stamp && stamp == earlier->fingerprint.parts[OP_PART_STAMP] &&
	    op_identity_is_same_file(earlier, ret))
		ret->fingerprint = earlier->fingerprint;
	else
		ret->fingerprint = op_fingerprint_of_file(fd);
	if (op_fingerprint_is_whole(&ret->fingerprint))
		ret->fingerprint.parts[OP_PART_STAMP] = stamp;
	if (op_note_find_in_file(fd, &search))
		take_build_id(search.found, &ret->build_id);
	return NULL;
}

bool op_identity_matches(const struct op_identity *recorded, const struct op_identity *found)
{
	if (op_fingerprint_conflict(&recorded->fingerprint, &found->fingerprint))
		return false;
	if (recorded->build_id.size)
		return op_build_id_equal(&recorded->build_id, &found->build_id);
	return op_identity_is_same_file(recorded, found);
}

bool op_build_id_from_elf(const void *bytes, size_t size, struct op_build_id *ret)
{
	struct op_note_search search = BUILD_ID_SEARCH;

	return op_note_find_in_elf(bytes, size, &search) && take_build_id(search.found, ret);
}

bool op_build_id_from_notes(const void *bytes, size_t size, struct op_build_id *ret)
{
	struct op_note_search search = BUILD_ID_SEARCH;

	return op_note_find_in_run(bytes, size, &search) && take_build_id(search.found, ret);
}
