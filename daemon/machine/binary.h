// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "libop/image/identity.h"

/* The kernel adds this to the path of a file that no longer has one. */
#define OP_DELETED_SUFFIX " (deleted)"

/* Every mapping begins and ends at a multiple of this, in memory and in its file. */
#define OP_PAGE_SIZE UINT64_C(4096)

static inline uint64_t op_page_start(uint64_t place)
{
	return place - place % OP_PAGE_SIZE;
}

static inline uint64_t op_page_end(uint64_t end)
{
	return op_page_start(end + OP_PAGE_SIZE - 1);
}

enum op_binary_role {
	OP_ROLE_UNKNOWN,
	OP_ROLE_PROGRAM,
	OP_ROLE_LIBRARY,
};

/* What an ELF file's headers say. Zeroed for any other file, and where they were not read. */
struct op_binary_outline {
	enum op_binary_role role;
	uint16_t machine;
	bool is_wide;		       /* ELFCLASS64 */
	bool is_fragment;	       /* its section headers are not where it says */
	uint64_t code_start, code_end; /* the pages of the file that its code lies within */
};

static inline bool op_outline_has_code_at(const struct op_binary_outline *outline, uint64_t offset)
{
	return offset >= outline->code_start && offset < outline->code_end;
}

/* A file that a process has mapped, as its machine's inspector found it. Regions share it. */
struct op_binary {
	const char *path;
	struct op_identity identity;
	struct op_binary_outline outline;
	uint32_t flags;		 /* enum op_image_flag */
	const char *why_unnamed; /* or NULL */
	bool is_code;		 /* an ELF file, for all that is known; not a JIT's scratch file */
	bool was_put_off;	 /* it was not looked for; ask again in a while */
	bool sampled;		 /* the attributor sets this for a frame in the current slice */

	unsigned references;
	void (*destroy)(struct op_binary *binary);
};

static inline struct op_binary *op_binary_share(struct op_binary *binary)
{
	binary->references++;
	return binary;
}

/* Accepts NULL. */
static inline void op_binary_release(struct op_binary *binary)
{
	if (binary && !--binary->references)
		binary->destroy(binary);
}
