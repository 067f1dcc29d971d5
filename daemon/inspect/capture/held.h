// SPDX-License-Identifier: GPL-3.0-or-later
/* What capture.c, unwinding.c and keeping.c share. Others use capture.h. */
#pragma once

#include "daemon/inspect/capture/code_cache.h"
#include "daemon/inspect/capture/copier.h"
#include "daemon/inspect/capture/handle.h"
#include "daemon/inspect/capture/member.h"
#include "daemon/inspect/capture/vdso.h"
#include "daemon/machine/inspector.h"
#include "libop/settings/settings.h"
#include "libutil/map.h"

/* A binary, with what it takes to copy it and to unwind through it. */
struct held_binary {
	struct op_binary facts;
	uint64_t key;
	int handle; /* -1 if it was not found, or too many are held */
	bool is_local;
	bool was_sampled;
	bool needs_copy;
	bool is_build; /* it is in reach for now, and is copied if there is room */
	OP_VEC(struct op_member_place) members; /* those found in it so far; each is referenced */
	uint64_t member_size;			/* of its memfd, if it is a member itself */
	bool cfi_was_sought;
	struct op_cfi *cfi;
	struct op_code_cache *code;
	/* Those who have mapped it. The first pays for its handle, and for a member's memory. */
	OP_VEC(struct op_share *) users;
	struct op_share *cfi_payer; /* NULL unless its tables were sought with room enough */
	bool lacks_share;	    /* of the handles */
	char text[];
};

struct op_capture {
	struct op_copier *copier;	    /* NULL without a session */
	OP_VEC(struct held_binary *) known; /* each was found, and is referenced from here */
	struct op_map by_key;		    /* the newest of them for each key */
	struct held_binary *vdso[OP_NR_VDSO_ABIS];
	enum op_keeping keeping;
	const struct op_notifier *notifier;
	struct op_identities identities;
};

static inline struct op_share *op_held_first_user(const struct held_binary *binary)
{
	return binary->users.items[0];
}

/* The user who holds the least of @pool, so that no one loses a binary by another's excess. */
static inline struct op_share *op_held_payer(const struct held_binary *binary,
					     enum op_resource pool)
{
	struct op_share *payer = op_held_first_user(binary);

	op_vec_each(user, &binary->users)
		if ((*user)->used[pool] < payer->used[pool])
			payer = *user;
	return payer;
}

static inline bool op_held_is_overwritten(const struct held_binary *binary)
{
	struct statx status;

	return !op_handle_status(binary->handle, &status) ||
	       status.stx_size != binary->facts.identity.size ||
	       (binary->facts.identity.mtime_ns &&
		op_statx_ns(status.stx_mtime) != binary->facts.identity.mtime_ns);
}
