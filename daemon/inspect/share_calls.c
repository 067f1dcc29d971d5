// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/share_calls.h"

/*
 * A user may keep the recorder waiting for a third of the time, and for 6 s at a stretch. For all
 * together that makes under 10 s, which the reserves of perf's rings outlast at usual rates.
 */
#define WAIT_COST 3
#define WAIT_BURST_NS (12 * OP_NS_PER_S)

bool op_share_may_call(struct op_share *share, enum op_call_kind kind)
{
	if (op_backoff_is_on(&share->backoffs[kind]))
		return false;
	if (!share->all->is_sampling || op_share_is_within(share, OP_PACE_WAITING, WAIT_BURST_NS))
		return true;
	op_share_exceed(share, OP_PACE_WAITING);
	return false;
}

bool op_share_call(struct op_share *share, enum op_call_kind kind, const struct op_timed_call *call,
		   void *job)
{
	if (!op_share_may_call(share, kind)) {
		call->discard(job);
		return false;
	}

	const bool has_returned = op_timed_call_run(call, job, &share->backoffs[kind]);

	if (share->all->is_sampling)
		op_share_spend(share, OP_PACE_WAITING,
			       WAIT_COST * share->backoffs[kind].blocked_ns);
	return has_returned;
}
