// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds the very file that a process has mapped, whatever has become of its path. */
#pragma once

#include "daemon/inspect/capture/identities.h"
#include "daemon/machine/binary.h"
#include "daemon/machine/shares.h"

#define OP_MAX_RELATIVES 4

/* What is known of a mapping. The inode tells the file from others. */
struct op_mapped_file {
	const char *path; /* as the kernel gave it */
	uint64_t device, inode;
	uint64_t start, end;
	uint64_t mapped_ns; /* CLOCK_MONOTONIC; it was mapped no later than this. 0 if unknown */
	uint32_t tid;	    /* a thread of the process, which may be gone */
	uint32_t relatives[OP_MAX_RELATIVES]; /* processes that may share its root; 0 ends them */
	struct op_share *share;		      /* of the process's user */
};

enum op_whereabouts {
	OP_FILE_MISSING,
	OP_FILE_STALLED, /* a file system did not answer in time */
	OP_FILE_PUT_OFF, /* not looked for, since its user's files have been slow */
	OP_FILE_AT_PATH,
	OP_FILE_DELETED,
	OP_FILE_FOREIGN, /* in another mount namespace or root */
};

struct op_located {
	enum op_whereabouts whereabouts;
	int handle; /* the caller's to close; -1 if it was not found */
	struct op_identity identity;
	struct op_binary_outline outline;
	bool is_elf;
	bool is_local; /* as op_handle_is_local() */
};

/* Waits for a file system for about a second at most. */
struct op_located op_locate(const struct op_mapped_file *file, struct op_identities *identities);
