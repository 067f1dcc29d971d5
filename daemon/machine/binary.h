// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "libop/image/identity.h"

/* A file that a process has mapped, as its machine's inspector found it. Regions share it. */
struct op_binary {
	const char *path;
	struct op_identity identity;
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
