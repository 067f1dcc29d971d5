// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What one file has said of a process's generated code, and when. An address may hold one function
 * after another, so every question is about a stretch of time. Times are CLOCK_MONOTONIC.
 */
#pragma once

#include "libop/store/late_names.h"
#include "libutil/text.h"

#define OP_MAX_JIT_NAME 1024 /* longer ones are cut */

/* Something happened at one of these times or between them. */
struct op_jit_when {
	uint64_t earliest_ns, latest_ns;
};

struct op_jit_code {
	struct op_code_name name; /* with a text of "", the code there has moved away */
	struct op_jit_when when;  /* it took the place of what was there before */
	uint32_t older;		  /* the one before it in its bucket */
	bool is_dated;		  /* by the runtime, so it says nothing of earlier times */
};

/* The file was written anew: what it said before code number @first held only until then. */
struct op_jit_edition {
	uint32_t first;
	struct op_jit_when when;
};

/* A zeroed history is empty. */
struct op_jit_history {
	OP_VEC(struct op_jit_code) codes; /* oldest first */
	OP_VEC(struct op_jit_edition) editions;
	struct op_strings texts;
	struct op_index buckets; /* gives the newest code of each */
	uint16_t levels;	 /* a bit for each size of bucket in use */
	size_t size;		 /* about the bytes that all of it takes */
	uint64_t gap_ns;	 /* some of what was said until then is missing; or 0 */
};

void op_jit_history_free(struct op_jit_history *history);

/* These give false when out of memory. The text of @code is taken from @name. */
op_must_check bool op_jit_history_add(struct op_jit_history *history, struct op_jit_code code,
				      struct op_span name);
op_must_check bool op_jit_history_begin_edition(struct op_jit_history *history,
						struct op_jit_when when);
/* Forgets the oldest codes, until it takes no more than @size. */
op_must_check bool op_jit_history_trim(struct op_jit_history *history, size_t size);

enum op_jit_basis {
	OP_JIT_NOTHING,	  /* no code is known there */
	OP_JIT_LATER,	  /* the address got its first name after that time */
	OP_JIT_MEANWHILE, /* it may have got its first name during that time */
	OP_JIT_BEFORE,	  /* it had the name all along */
	OP_JIT_DOUBT,	  /* it may have held other code for some of the time */
};

struct op_jit_verdict {
	enum op_jit_basis basis;
	const struct op_jit_code *code; /* NULL for no name. Valid until the history changes */
	size_t steps;			/* how many codes were looked at */
};

/* What was at @address throughout the time @during. */
struct op_jit_verdict op_jit_history_find(const struct op_jit_history *history, uint64_t address,
					  struct op_jit_when during);
