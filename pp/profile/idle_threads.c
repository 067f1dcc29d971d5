// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/idle_threads.h"

#include "libutil/buffer.h"

/* Up to this many at a time cannot bury anything, and may be the very ones that were asked about.
 */
#define FEW_THREADS 3
#define NOTABLE_WAITING_PERCENT 5 /* of the time sampled */

bool op_thread_waits_add(struct op_thread_waits *sums, const struct op_slice *slice,
			 const struct op_sample *sample)
{
	if (sample->key.source != OP_SOURCE_SWITCHES)
		return false;

	const char *activity = op_slice_label_value(slice, sample->key.labels, OP_LABEL_ACTIVITY);
	bool is_idle = activity && !strcmp(activity, OP_ACTIVITY_IDLE);

	*(is_idle ? &sums->idle_ns : &sums->active_ns) += sample->weight;
	return is_idle;
}

bool op_idle_threads_bury(struct op_thread_waits sums, uint64_t sampled_ns)
{
	return sums.idle_ns / FEW_THREADS > sampled_ns &&
	       sums.active_ns > sampled_ns / 100 * NOTABLE_WAITING_PERCENT;
}

struct op_error *op_idle_threads_note(struct op_thread_waits sums, struct op_slice *data)
{
	op_autobuffer struct op_buffer text = { 0 };

	if (!sums.idle_ns)
		return NULL;
	op_buffer_printf(
		&text,
		"%.1f s of waiting is left out, as its threads hardly ran; activity:idle shows "
		"it, and 'activity:*' all waits",
		(double)sums.idle_ns / OP_NS_PER_S);
	OP_TRY_ALLOC(!text.failed && op_slice_note(data, OP_NOTE_WARNING, text.data, 0));
	return NULL;
}
