// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/shares.h"

#include "libop/settings/settings.h"
#include "libutil/clock.h"

/* Any more users share what the unknown one has. */
#define MAX_USERS 65536
/* So many flows are as good as no bound, and their sums are far from overflowing. */
#define MAX_EXTRA_FLOWS 65535
/* A light flow is not worth measuring: it is earned back within a slice. */
#define HEAVY_FLOW (1 << 20)
#define MEASURED_AT_ONCE (128 << 10)
/* Text that compresses better than this still has to be unpacked by every report. */
#define BEST_COMPRESSION 8

void op_shares_free(struct op_shares *shares)
{
	op_map_each(entry, &shares->by_user) {
		struct op_share *share = entry->value;

		for (int flow = 0; flow < OP_NR_FLOWS; flow++)
			op_vec_free(&share->unmeasured[flow]);
		for (int kind = 0; kind < OP_NR_CALL_KINDS; kind++)
			op_backoff_free(&share->backoffs[kind]);
		op_backoff_free(&share->copy_backoff);
		free(share);
	}
	op_map_free(&shares->by_user);
}

void op_shares_scale(struct op_shares *shares, uint64_t max_size)
{
	shares->extra_flows =
		max_size ? OP_MIN((max_size - 1) / OP_DEFAULT_MAX_SIZE, MAX_EXTRA_FLOWS)
			 : MAX_EXTRA_FLOWS;
}

struct op_share *op_shares_find(struct op_shares *shares, uint32_t user)
{
	if (shares->by_user.entries.count >= MAX_USERS && !op_map_get(&shares->by_user, user))
		user = OP_UNKNOWN_USER;

	struct op_share *known = op_map_get(&shares->by_user, user);

	if (known)
		return known;

	op_autofree struct op_share *share = calloc(1, sizeof(*share));

	if (!share || !op_map_put(&shares->by_user, user, share))
		return NULL;
	share->all = shares;
	share->user = user;
	return op_steal(share);
}

void op_shares_renew(struct op_shares *shares, enum op_resource pool)
{
	op_map_each(entry, &shares->by_user)
		((struct op_share *)entry->value)->used[pool] = 0;
	shares->used[pool] = 0;
}

static void repay(struct op_share *share, enum op_resource flow, uint64_t amount)
{
	share->used[flow] -= OP_MIN(share->used[flow], amount);
}

void op_shares_earn(struct op_shares *shares, uint64_t time_ns)
{
	uint64_t ms = (time_ns - OP_MIN(shares->earned_until_ns, time_ns)) / OP_NS_PER_MS;
	uint64_t earned = ms * OP_FLOW_PER_SECOND / 1000 * (shares->extra_flows + 1);

	shares->earned_until_ns += ms * OP_NS_PER_MS;
	op_shares_renew(shares, OP_POOL_SLICE_TEXT);
	op_map_each(entry, &shares->by_user) {
		struct op_share *share = entry->value;

		for (int flow = 0; flow < OP_NR_FLOWS; flow++) {
			repay(share, flow, earned);
			if (!share->used[flow])
				op_vec_free(&share->unmeasured[flow]);
		}
	}
}

bool op_share_affords(const struct op_share *share, const struct op_slice *slice,
		      struct op_addition addition)
{
	uint64_t size = strlen(addition.text);
	uint64_t burst = addition.flow == OP_FLOW_LATE_NAMES ? OP_LATE_FLOW_BURST : OP_FLOW_BURST;

	return share->used[addition.flow] + size + addition.overhead <=
		       burst * (share->all->extra_flows + 1) &&
	       (!slice || size <= op_fair_room(OP_SLICE_TEXT_ROOM, slice->text_size,
					       share->used[OP_POOL_SLICE_TEXT]));
}

/* Real names repeat their packages and types, and take a fraction of their length on disk. */
void op_share_pay(struct op_share *share, const struct op_slice *slice, struct op_addition addition)
{
	op_unmeasured *texts = &share->unmeasured[addition.flow];
	size_t size = strlen(addition.text);

	if (slice)
		op_share_take(share, OP_POOL_SLICE_TEXT, size);
	share->used[addition.flow] += size + addition.overhead;
	if (share->used[addition.flow] < HEAVY_FLOW || !size ||
	    !op_vec_reserve(texts, texts->count + size))
		return;
	memcpy(texts->items + texts->count, addition.text, size);
	texts->count += size;
	if (texts->count < MEASURED_AT_ONCE)
		return;

	size_t packed = op_slice_packed_size(texts->items, texts->count);

	repay(share, addition.flow, texts->count - OP_MAX(packed, texts->count / BEST_COMPRESSION));
	texts->count = 0;
}

struct op_excess_text op_share_excess(const struct op_share *share, enum op_resource resource)
{
	static const struct {
		const char *what, *outcome;
	} words[OP_NR_RESOURCES] = {
		[OP_FLOW_PATHS] = { "the profile's room for paths",
				    "some of its code has no image, or no cgroup; raise "
				    "--max-size" },
		[OP_FLOW_NAMES] = { "the profile's room for names",
				    "some of its generated code has none; raise --max-size" },
		[OP_FLOW_LATE_NAMES] = { "the profile's room for late names",
					 "some of its generated code has none; raise --max-size" },
		[OP_PACE_COMPARING] = { "the time for comparing copied code with its file",
					"some of that code is anonymous; record for longer" },
		[OP_PACE_UNPACKING] = { "the time for finding libraries in archives",
					"some of those have no names; record for longer" },
		[OP_PACE_WAITING] = { "the time for waiting on files",
				      "some of its code has no names; move its programs to a "
				      "faster file system" },
		[OP_POOL_JIT_READING] = { "the time for reading JIT maps and jitdumps",
					  "its generated code is named late or not at all; have it "
					  "write smaller ones, or record for longer" },
		[OP_POOL_JIT_SEARCHING] = { "the time for searching JIT maps and jitdumps",
					    "its generated code is named late or not at all; have "
					    "it reuse addresses less often" },
		[OP_POOL_JIT_MEMORY] = { "the memory for JIT maps and jitdumps",
					 "its oldest names were forgotten; have it write smaller "
					 "ones" },
		[OP_POOL_JIT_LEDGERS] = { "the addresses that may wait for a late name",
					  "some of its generated code has none; have it write its "
					  "JIT maps sooner" },
		[OP_POOL_HANDLES] = { "the files that the recorder holds open",
				      "some of its binaries were not copied; raise `ulimit -n'" },
		[OP_POOL_UNWIND_TABLES] = { "the memory for unwind tables",
					    "some of its stacks may end early; build with frame "
					    "pointers" },
		[OP_POOL_COPIES] = { "the room for copies of binaries",
				     "some of its binaries were not copied; raise --max-size, or "
				     "give their folder to --image-path" },
	};
	struct op_excess_text excess;
	char who[32] = "an unknown user";

	if (share->user != OP_UNKNOWN_USER)
		snprintf(who, sizeof(who), "user %u", share->user);
	snprintf(excess.text, sizeof(excess.text), "%s exceeded its share of %s, so %s", who,
		 words[resource].what ?: "the recorder",
		 words[resource].outcome ?: "it lacks names");
	return excess;
}

bool op_shares_tell(struct op_shares *shares, struct op_slice *slice)
{
	op_map_each(entry, &shares->by_user) {
		struct op_share *share = entry->value;

		for (; share->exceeded; share->exceeded &= share->exceeded - 1)
			if (!op_slice_note(
				    slice, OP_NOTE_WARNING,
				    op_share_excess(share, __builtin_ctz(share->exceeded)).text, 0))
				return false;
	}
	return true;
}
