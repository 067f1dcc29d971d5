// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/top/feed.h"

#include "libop/control/client.h"
#include "libop/store/codec.h"
#include "libop/store/session.h"
#include "libutil/clock.h"
#include "pp/profile/collect.h"

static struct op_error *peek(const struct op_feed *feed, enum op_slice_detail detail,
			     bool *ret_sampling, struct op_slice **ret)
{
	op_autoreply struct op_reply reply = { 0 };

	OP_TRY(op_control_call(feed->session_dir,
			       (struct op_control_request){ .verb = OP_VERB_PEEK },
			       OP_FEED_TIMEOUT_MS, NULL, &reply));
	*ret_sampling = reply.running;
	return op_slice_decode(reply.data.data, reply.data.size, detail, ret);
}

static struct op_error *add_slice(void *collector, const struct op_slice *slice)
{
	return op_collector_add(collector, slice);
}

/* The range ends where @open begins, so it counts once even if it has been stored meanwhile. */
static struct op_error *add_stored(struct op_collector *collector, const char *folder,
				   uint64_t window_ns, const struct op_slice *open)
{
	uint64_t now_ns = op_clock_ns(CLOCK_REALTIME);
	struct op_time_range range = { now_ns - OP_MIN(window_ns, now_ns), open->start_ns };
	const struct op_query query = { { &range, 1 }, .detail = op_collector_detail(collector) };
	op_autoerror struct op_error *err =
		op_profile_query(folder, &query, NULL, add_slice, collector);

	/* There is no folder until the first slice ends, nor after a reset. */
	return err && err->code != OP_ERR_NOT_FOUND ? op_steal(err) : NULL;
}

static struct op_error *collect(const struct op_feed *feed, const char *folder,
				struct op_snapshot *snapshot)
{
	const struct op_spec everything = { 0 };
	const struct op_loading loading = { .depth = feed->depth,
					    .labels = feed->labels,
					    .keys = feed->keys,
					    .samples_waits = true,
					    .without_idle_threads = true };
	op_cleanup(op_collector_freep) struct op_collector *collector = NULL;
	op_cleanup(op_slice_freep) struct op_slice *open = NULL;

	OP_TRY(op_collector_new(&everything, &loading, &collector));
	OP_TRY(peek(feed, op_collector_detail(collector), &snapshot->sampling, &open));
	OP_TRY(add_stored(collector, folder, feed->window_ns, open));
	OP_TRY(op_collector_add(collector, open));
	return op_collector_finish(collector, &snapshot->profile);
}

struct op_error *op_feed_read(struct op_feed *feed, struct op_snapshot *snapshot)
{
	op_cleanup(op_snapshot_free) struct op_snapshot fresh = { 0 };
	op_autobuffer struct op_buffer folder = { 0 };

	op_buffer_printf(&folder, "%s/samples/" OP_CURRENT_PROFILE, feed->session_dir);
	OP_TRY(op_buffer_check(&folder));
	OP_TRY(collect(feed, folder.data, &fresh));

	const char *const folders[] = { folder.data, NULL };
	const struct op_naming naming = { .profile_folders = folders,
					  .splits_unnamed = true,
					  .names_only = true };
	const struct op_slice *slice = fresh.profile->data;

	fresh.functions = calloc(slice->frames.count + 1, sizeof(*fresh.functions));
	OP_TRY_ALLOC(fresh.functions);
	OP_TRY(op_name_cache_refresh(&feed->name_cache, slice, &naming, &fresh.profile->strings,
				     fresh.functions));
	op_snapshot_free(snapshot);
	*snapshot = fresh;
	fresh = (struct op_snapshot){ 0 };
	return NULL;
}

void op_snapshot_free(struct op_snapshot *snapshot)
{
	op_profile_free(snapshot->profile);
	free(snapshot->functions);
}

void op_feed_free(struct op_feed *feed)
{
	op_name_cache_free(&feed->name_cache);
}
