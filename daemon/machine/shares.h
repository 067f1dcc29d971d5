// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Each user has a share of what the recorder has for all. Whoever exceeds it loses names of their
 * own and no samples, and the slice gets a note that says so. There are three kinds of resource:
 *
 * - Of a pool, a user may hold three quarters of what the others have left. So a user who is alone
 *   gets most of it, and there is always some for the next one.
 * - A flow goes into the profile, slice after slice, and so pushes out old samples. A user may add
 *   a burst at once, and earns more with time.
 * - A pace bounds work in the same way, and a user has three quarters of the pace of all.
 */
#pragma once

#include "daemon/machine/memo.h"
#include "libop/store/slice.h"
#include "libutil/allowance.h"
#include "libutil/map.h"
#include "libutil/timed_call.h"

enum op_resource {
	OP_FLOW_PATHS, /* of images and cgroups */
	OP_FLOW_NAMES, /* of generated code */
	OP_FLOW_LATE_NAMES,
	OP_NR_FLOWS,
	OP_POOL_SLICE_TEXT = OP_NR_FLOWS,
	OP_POOL_JIT_READING,
	OP_POOL_JIT_SEARCHING,
	OP_POOL_JIT_MEMORY,
	OP_POOL_JIT_LEDGERS,
	OP_POOL_JIT_OWNERS,
	OP_POOL_JIT_HANDLES,
	OP_POOL_HANDLES,
	OP_POOL_UNWIND_TABLES,
	OP_POOL_MEMBERS,
	OP_POOL_COPIES,
	OP_PACE_COMPARING,
	OP_PACE_UNPACKING,
	OP_PACE_WAITING, /* for timed calls that block */
	OP_NR_RESOURCES
};

#define OP_NR_PACES (OP_NR_RESOURCES - OP_PACE_COMPARING)

/* Of each flow, in bytes on disk. They grow with a profile that is larger than the default. */
#define OP_FLOW_BURST (UINT64_C(8) << 20)
#define OP_LATE_FLOW_BURST (UINT64_C(16) << 20)
#define OP_FLOW_PER_SECOND (UINT64_C(128) << 10)

/* The pool of a slice's text, before compression. With the rest of a full slice it fits a chunk. */
#define OP_SLICE_TEXT_ROOM (UINT64_C(24) << 20)

/* In place of a uid: the process and its ancestors were gone before they could be read. */
#define OP_UNKNOWN_USER OP_NONE

/* What a timed call reads. Each kind backs off by itself, so a stall costs no names of another. */
enum op_call_kind {
	OP_CALL_BINARY,
	OP_CALL_ARCHIVE,
	OP_CALL_MEMORY,
	OP_CALL_JIT,
	OP_NR_CALL_KINDS
};

/* The latest texts of a heavy flow. They count in full until they have been compressed. */
typedef OP_VEC(char) op_unmeasured;

struct op_share {
	struct op_shares *all;
	uint32_t user;
	uint32_t exceeded;		/* a bit for each resource, until a slice is told */
	uint64_t used[OP_NR_RESOURCES]; /* of a flow: what has not been earned back yet */
	op_unmeasured unmeasured[OP_NR_FLOWS];
	struct op_allowance paces[OP_NR_PACES];
	struct op_backoff backoffs[OP_NR_CALL_KINDS];
	struct op_backoff copy_backoff; /* only for the thread that copies binaries */
	struct op_memo bucket;		/* the image for its code that has no room for a path */
};

/* A zeroed table is empty, and has the flows of a profile of the default size. */
struct op_shares {
	struct op_map by_user;
	uint64_t used[OP_NR_RESOURCES]; /* of each pool, by all */
	struct op_allowance paces[OP_NR_PACES];
	uint32_t extra_flows; /* how many times more than usual the flows carry */
	uint64_t earned_until_ns;
	bool is_sampling; /* so whatever delays the recorder may cost samples */
};

void op_shares_free(struct op_shares *shares);

/* For a profile of at most @max_size bytes, or of any size if that is 0. */
void op_shares_scale(struct op_shares *shares, uint64_t max_size);

/* It lasts as long as @shares. NULL when out of memory. */
struct op_share *op_shares_find(struct op_shares *shares, uint32_t user);

/* Between slices. */
void op_shares_earn(struct op_shares *shares, uint64_t time_ns);

/* How much more one who holds @own may take of a pool of @size, of which all hold @used. */
static inline uint64_t op_fair_room(uint64_t size, uint64_t used, uint64_t own)
{
	uint64_t left_by_others = size - OP_MIN(used - OP_MIN(own, used), size);
	uint64_t limit = left_by_others - left_by_others / 4;

	return limit - OP_MIN(own, limit);
}

static inline uint64_t op_share_room(const struct op_share *share, enum op_resource pool,
				     uint64_t size)
{
	return op_fair_room(size, share->all->used[pool], share->used[pool]);
}

/* For a pool that may overflow a little: every user has a part, however many others crowd it. */
static inline uint64_t op_share_soft_room(const struct op_share *share, enum op_resource pool,
					  uint64_t size)
{
	uint64_t least = size / 64;

	return OP_MAX(op_share_room(share, pool, size), least - OP_MIN(share->used[pool], least));
}

static inline void op_share_take(struct op_share *share, enum op_resource pool, uint64_t amount)
{
	share->used[pool] += amount;
	share->all->used[pool] += amount;
}

static inline void op_share_give_back(struct op_share *share, enum op_resource pool,
				      uint64_t amount)
{
	share->used[pool] -= amount;
	share->all->used[pool] -= amount;
}

/* Gives back what everyone holds of @pool. */
void op_shares_renew(struct op_shares *shares, enum op_resource pool);

/* As op_allowance_is_within() and op_allowance_spend(), with the figures for one user. */
static inline bool op_share_is_within(const struct op_share *share, enum op_resource pace,
				      uint64_t burst_ns)
{
	return op_allowance_is_within(&share->paces[pace - OP_PACE_COMPARING], burst_ns) &&
	       op_allowance_is_within(&share->all->paces[pace - OP_PACE_COMPARING], burst_ns);
}

static inline void op_share_spend(struct op_share *share, enum op_resource pace, uint64_t cost_ns)
{
	op_allowance_spend(&share->paces[pace - OP_PACE_COMPARING], cost_ns);
	op_allowance_spend(&share->all->paces[pace - OP_PACE_COMPARING], cost_ns - cost_ns / 4);
}

/* What is to go into the profile. */
struct op_addition {
	enum op_resource flow;
	const char *text;
	size_t overhead; /* about the bytes on disk of the row that holds it */
};

/* Whether @share has enough for it. @slice is NULL for what goes into none. */
bool op_share_affords(const struct op_share *share, const struct op_slice *slice,
		      struct op_addition addition);
/* Once it has been added. */
void op_share_pay(struct op_share *share, const struct op_slice *slice,
		  struct op_addition addition);

/* Says that names were lost for want of @resource. */
static inline void op_share_exceed(struct op_share *share, enum op_resource resource)
{
	share->exceeded |= 1U << resource;
}

struct op_excess_text {
	char text[256];
};

/* Who exceeded what, and the remedy. For a note, and for why an image lacks names. */
struct op_excess_text op_share_excess(const struct op_share *share, enum op_resource resource);

/* Notes in @slice what was exceeded since the last call. False when out of memory. */
op_must_check bool op_shares_tell(struct op_shares *shares, struct op_slice *slice);
