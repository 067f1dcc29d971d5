// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The identities of the files that were read last. A program that is started again and again would
 * otherwise have its symbol tables hashed each time, which can take tens of milliseconds.
 */
#pragma once

#include "libop/image/identity.h"

#define OP_NR_KEPT_IDENTITIES 1024

/* A zeroed one is empty. */
struct op_identities {
	struct op_kept_identity {
		struct op_identity identity;
		uint64_t changed_ns; /* the inode's time of change, which its owner cannot set */
	} slots[OP_NR_KEPT_IDENTITIES];
};

/*
 * As op_identity_of_file(), for a file on a local disk. It is read only if it has changed, or has
 * lost its slot to another. @now_ns is of CLOCK_REALTIME.
 */
op_must_check struct op_error *op_identities_find(struct op_identities *identities, int fd,
						  uint64_t now_ns, struct op_identity *ret);
