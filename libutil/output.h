// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A tool's output file, which is at all times the old one or the whole new one. The output goes to
 * a draft, and that takes the file's place when it is committed:
 *
 *	op_autooutput struct op_output_file *output = NULL;
 *
 *	OP_TRY(op_output_open(path, &output));
 *	... write to output->stream, or else to its descriptor ...
 *	return op_output_commit(output);
 *
 * Where the file system has O_TMPFILE the draft has no name, so not even SIGKILL leaves it behind.
 */
#pragma once

#include <sys/types.h>

#include "libutil/error.h"

struct op_output_file {
	FILE *stream;
	char *path; /* for errors */

	/* The rest is private. */
	int dir; /* with @name, the file's place */
	char *name;
	int old;	     /* the file that is there, open for writing; or -1 */
	int draft;	     /* -1 for a pipe or a device */
	char draft_name[32]; /* in @dir; empty while it has none */
	bool overwrites;     /* the draft is in memory, and will be copied into @old */
};

/*
 * For a @path that the user gave. Links are followed, but not a stranger's in a folder like /tmp. A
 * pipe or a device is written at once. An old file must be writable, and keeps its owner, mode and
 * attributes.
 *
 * Some files cannot be replaced: one with several names, one that is mounted or is reached through
 * /dev/fd, one whose folder is not writable, and one whose owner we cannot give to another. The
 * commit copies into those, and only SIGKILL or a failing disk can stop it halfway.
 */
op_must_check struct op_error *op_output_open(const char *path, struct op_output_file **ret);

/* For a new file with @mode, to replace whatever is called @name in @dir, even a link. */
op_must_check struct op_error *op_output_open_at(int dir, const char *name, mode_t mode,
						 const char *path, struct op_output_file **ret);

/* Closes the stream, and fails if any write to it did. Call it once at most. */
op_must_check struct op_error *op_output_commit(struct op_output_file *output);

/* Throws away what was not committed. Accepts NULL. */
void op_output_free(struct op_output_file *output);
OP_DEFINE_CLEANUP(struct op_output_file, op_output_free)
#define op_autooutput op_cleanup(op_output_freep)
