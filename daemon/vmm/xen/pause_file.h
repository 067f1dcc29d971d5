// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Keeps a struct op_pause in a file, so that it outlives every process that knew of it. The file is
 * locked for as long as its creator or a child of that has it open.
 */
#pragma once

#include "daemon/vmm/xen/pause.h"
#include "libutil/notifier.h"

struct op_pause_file {
	char *path;
	int fd;
	struct op_pause *pause;
};

#define OP_NO_PAUSE_FILE ((struct op_pause_file){ .fd = -1 })

/* Its path is the absolute @prefix and a few letters. Close @file even after a failure. */
op_must_check struct op_error *op_pause_file_create(const char *prefix, struct op_pause_file *file);
void op_pause_file_close(struct op_pause_file *file);

/*
 * For when the owner will make no more calls: ends its pause, and removes the file unless that
 * fails. It suits the child of a process with threads.
 */
enum op_rescue op_pause_file_settle(const struct op_pause_file *file, xencall_handle *xen);

/* Settles each file with @prefix that is not locked. */
op_must_check struct op_error *op_pause_files_settle(const char *prefix,
						     const struct op_notifier *notifier);
