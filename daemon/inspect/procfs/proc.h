// SPDX-License-Identifier: GPL-3.0-or-later
/* Reads and parses /proc. A task can end at any moment, so a failure to read is no error. */
#pragma once

#include <limits.h>

#include "daemon/machine/threads.h"
#include "daemon/source/record.h"
#include "libutil/file.h"

/* Opens /proc/@tid/@name for reading, or gives -1. */
int op_proc_open(uint32_t tid, const char *name);
/* Replaces @out by the file /proc/@tid/@name. */
bool op_proc_read(uint32_t tid, const char *name, struct op_buffer *out);
/* Reads the link /proc/@tid/@name. Gives "" on failure. */
bool op_proc_link(uint32_t tid, const char *name, char ret[PATH_MAX]);
/* The next entry of /proc or of a task folder that is a number. */
bool op_proc_next_id(DIR *listing, uint32_t *ret);

struct op_proc_stat {
	char comm[OP_COMM_SIZE];
	uint32_t parent;
	uint32_t nr_threads;
	uint64_t start_ticks;
	bool is_zombie;
	bool is_kernel_thread;
	bool is_unchanged_fork; /* it has not called exec since it was forked */
};

bool op_proc_parse_stat(struct op_span text, struct op_proc_stat *ret);

struct op_proc_status {
	uint32_t real_user, effective_user;
	uint32_t inner_pid; /* as the process itself sees it */
};

bool op_proc_parse_status(struct op_span text, struct op_proc_status *ret);
bool op_proc_read_status(uint32_t tid, struct op_proc_status *ret);

/*
 * Takes lines off the text of a maps file, up to the next executable mapping. @ret->path is @path,
 * in which a newline is a newline again; the task ids are left 0.
 */
bool op_proc_next_map(struct op_span *rest, char path[PATH_MAX], struct op_raw_map *ret);

struct op_proc_map {
	struct op_raw_map map;
	bool is_executable;
	bool may_change; /* it is writable, or shared with a mapping that may be */
};

/* The same for a mapping of any kind. */
bool op_proc_next_any_map(struct op_span *rest, char path[PATH_MAX], struct op_proc_map *ret);

/* The path in the text of a cgroup file: in the unified hierarchy, or else in systemd's. */
bool op_proc_parse_cgroup(struct op_span text, struct op_span *ret);

/* A number that differs from boot to boot; 0 if there is none. */
uint64_t op_proc_boot_id(void);
