// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds the files in which a process names its generated code, and checks whose they are. */
#pragma once

#include <limits.h>

#include "daemon/inspect/jit/log.h"
#include "daemon/machine/shares.h"

/* For the history of one file, in bytes. */
#define OP_MAX_JIT_ROOM ((size_t)128 << 20)

struct op_jit_process {
	uint32_t pid;
	uint32_t inner_pid; /* in its own namespace */
	uint32_t tid;	    /* a live thread, or 0 */
	uint32_t users[4];  /* real and effective, when it was first and last seen */
	bool is_guessed;    /* it was never seen alive, so those are a relative's or ours */
	/* CLOCK_MONOTONIC; an older map is an earlier process's. 0 if unknown. */
	uint64_t forked_ns;
};

/* The mapping by which a runtime announces its jitdump. */
struct op_jit_marker {
	char *path; /* NULL if there is none */
	uint64_t start, end, device, inode;
};

struct op_jit_file {
	struct op_jit_log log;
	int handle;	/* on the last that was trusted, or -1 */
	uint64_t stamp; /* of the last that was found, to tell a change; 0 if none ever was */
	char *refusal;	/* cause and remedy, if that was not read */
};

struct op_jit_files {
	struct op_jit_process process;
	struct op_jit_marker marker;
	int folder; /* a handle on its /tmp, or -1 */
	bool is_folder_local;
	bool has_read_arguments, writes_map_at_exit;
	struct op_jit_file of[OP_NR_JIT_FORMATS];
};

/* NULL when out of memory. */
struct op_jit_files *op_jit_files_new(struct op_jit_process process);
/* Accepts NULL. */
void op_jit_files_free(struct op_jit_files *files);
OP_DEFINE_CLEANUP(struct op_jit_files, op_jit_files_free)

/* Closes the handles, which keep the files readable after the process and its root have gone. */
void op_jit_files_let_go(struct op_jit_files *files);

/* True if it is sure that no file has changed, and they then count as read. Never blocks. */
bool op_jit_files_are_unchanged(struct op_jit_files *files);

/* What one reading of a process's files may take. */
struct op_jit_limits {
	size_t growth;	  /* of their histories together, in bytes */
	uint64_t work_ns; /* as a log counts it. A little of each file is read in any case */
};

/*
 * Reads what is new, and leaves the rest for later when it has done its work. With @is_thorough
 * it also looks in our own /tmp, and takes a last line that lacks its newline. If a file system
 * stalls, *@files is left behind with the call, and becomes NULL. Returns the CPU time that it
 * took.
 */
uint64_t op_jit_files_read(struct op_jit_files **files, struct op_jit_limits limits,
			   bool is_thorough, struct op_share *share);

struct op_jit_file_name {
	char text[PATH_MAX + 16];
};

/* For messages: "the JIT map /tmp/perf-1.map". */
struct op_jit_file_name op_jit_files_name(const struct op_jit_files *files,
					  enum op_jit_format format);
