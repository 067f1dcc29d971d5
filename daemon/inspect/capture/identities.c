// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/identities.h"

#include <errno.h>
#include <sys/stat.h>

#include "libutil/clock.h"
#include "libutil/index.h"

/* File times are coarse, so a file that has just changed may change again and keep its time. */
#define SETTLING_NS (3 * OP_NS_PER_S)

static bool is_of(const struct op_kept_identity *kept, const struct stat *status)
{
	return kept->identity.device == status->st_dev && kept->identity.inode == status->st_ino &&
	       kept->identity.size == (uint64_t)status->st_size &&
	       kept->identity.mtime_ns == op_timespec_ns(status->st_mtim) &&
	       kept->changed_ns == op_timespec_ns(status->st_ctim);
}

struct op_error *op_identities_find(struct op_identities *identities, int fd, uint64_t now_ns,
				    struct op_identity *ret)
{
	struct stat status;

	if (fstat(fd, &status))
		return op_error_from_errno(errno, "cannot examine a mapped file");

	const uint64_t changed_ns = op_timespec_ns(status.st_ctim);
	struct op_kept_identity *slot =
		&identities->slots[op_hash(status.st_dev, status.st_ino) % OP_NR_KEPT_IDENTITIES];

	if (is_of(slot, &status)) {
		*ret = slot->identity;
		return NULL;
	}
	OP_TRY(op_identity_of_file(fd, "a mapped file", ret));
	if (changed_ns + SETTLING_NS <= now_ns)
		*slot = (struct op_kept_identity){ *ret, changed_ns };
	return NULL;
}
