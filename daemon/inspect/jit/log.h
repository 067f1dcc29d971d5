// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Follows a map or a jitdump as it grows or is written anew. A map has no times, so each line is
 * dated by the looks between which it appeared. Times are CLOCK_MONOTONIC.
 */
#pragma once

#include "daemon/inspect/jit/jitdump.h"

/* Of a map, only this much is read at a time, from its end. */
#define OP_MAX_JIT_MAP_MIB 64

enum op_jit_format {
	OP_JIT_DUMP,
	OP_JIT_MAP,
	OP_NR_JIT_FORMATS
};

/* A zeroed log has read nothing. */
struct op_jit_log {
	struct op_jit_history history;
	uint64_t seen_ns;     /* all that was written before then has been read */
	uint64_t complete_ns; /* nothing that is still to be written can be about an earlier time */

	/* The file as it was last read. */
	uint64_t inode, size, modified_ns;
	uint64_t fingerprint;
	struct op_jit_when written; /* of its last change */
	struct op_jit_when edition; /* of the last time that it was written anew; or zeros */
	uint64_t offset;	    /* of a map's first line that has no end yet */
	bool has_taken_last_line;
	bool is_behind;	     /* the last reading ran out of time */
	bool is_within_line; /* if so: at @offset, a map's line goes on that is too long to use */
	uint64_t behind_ns;  /* if so: what is left over may hold from then on */
	uint64_t work_ns;    /* of all readings */
	struct op_jitdump dump;
};

/* One reading of a file. */
struct op_jit_reading {
	enum op_jit_format format;
	uint64_t born_ns; /* when the process began; 0 if unknown */
	size_t room;	  /* for the history, in bytes */
	/* After so much work, as counted by bytes and lines and not by a clock, the rest waits. */
	uint64_t work_ns;
	uint64_t cpu_ns;      /* so does the rest of a jitdump after so much CPU time */
	bool takes_last_line; /* though it lacks its newline, and so may not be finished */
};

/* Reads what is new in the file @fd. It may block. False with errno set on failure. */
op_must_check bool op_jit_log_read(struct op_jit_log *log, int fd,
				   const struct op_jit_reading *reading);
