// SPDX-License-Identifier: GPL-3.0-or-later
/* Names as programmers write them: C++, Rust, D, OCaml and Java. */
#pragma once

#include "libutil/buffer.h"

/* A name that would be longer stays raw: back references let a short one stand for an endless one.
 */
#define OP_MAX_NAME_SIZE 65536

enum op_demangle {
	OP_DEMANGLE_NORMAL,
	OP_DEMANGLE_NONE,
	OP_DEMANGLE_SMART,
};

/* Appends the readable form of @raw, or @raw itself. A suffix such as @plt or @@VERSION stays. */
void op_demangle(struct op_buffer *out, const char *raw, enum op_demangle style);
