// SPDX-License-Identifier: GPL-3.0-or-later
/* The names of functions, without the parts that change when a program is moved, edited or run
 * again. */
#pragma once

#include "libutil/buffer.h"

/* What to keep of where a JIT's function is defined. */
struct op_plainness {
	unsigned path_parts; /* the last so many of its script's path; 0 for all */
	bool position;
};

/*
 * Appends @name without its tier. V8 writes "JS:*parse /srv/app.js:12:3", where the star is the
 * tier, and Python "py::parse:/srv/app.py". A function without a name keeps its position.
 */
void op_put_plain_jit_name(struct op_buffer *out, const char *name, struct op_plainness keep);
/* Appends @name without the suffix of a compiler's clone, such as ".isra.0". */
void op_put_plain_compiled_name(struct op_buffer *out, const char *name);
