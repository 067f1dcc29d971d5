// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * An ELF file that is mapped from within another file, such as a zip. It is found by its own
 * header, so the archive may be of any format.
 */
#pragma once

#include "daemon/inspect/capture/locate.h"

#define OP_MEMBER_NAME_SIZE 256

struct op_member_search {
	uint64_t offset; /* of code, in the archive */
	uint64_t reach;	 /* how far before that the member may begin */
	uint64_t room;	 /* the size of the largest that is taken out */
};

struct op_member {
	uint64_t start;			/* in the archive; 0 if there is no member */
	char name[OP_MEMBER_NAME_SIZE]; /* empty unless a zip or a tar tells it */
	/*
	 * Its handle is a memfd that has the member alone. One that is too large has none. Its
	 * whereabouts tell if the search was put off.
	 */
	struct op_located found;
	uint64_t pages_read;
};

/* May block, as the archive's file system may. */
struct op_member op_member_read(int fd, struct op_member_search search);

/*
 * The same for a handle, which is borrowed and may be -1, at the pace of @share. Waits for a few
 * seconds at most.
 */
struct op_member op_member_locate(struct op_share *share, int handle,
				  struct op_member_search search);

/* How far to search in the file at @path. */
uint64_t op_member_reach(const char *path);

/* The same each time that the member is taken out, and unlike that of any other. */
struct op_identity op_member_identity(const struct op_identity *archive,
				      const struct op_member *member);

/* "ARCHIVE!/NAME", or "ARCHIVE@START" if it has no name. To be freed; NULL when out of memory. */
char *op_member_path(const char *archive, const struct op_member *member);
