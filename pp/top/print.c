// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>

#include "libutil/clock.h"
#include "pp/top/board.h"
#include "pp/top/top.h"

/* Of each list but that of domains. */
#define MAX_ROWS 20

static struct op_error *put_list(struct op_buffer *text, const struct op_snapshot *snapshot,
				 uint32_t event, enum op_by key)
{
	op_cleanup(op_board_free) struct op_board board = { 0 };
	struct op_board_query query = { .list.key = key, .event = event };

	OP_TRY(op_board_fill(&board, snapshot, &query));
	op_buffer_printf(text, "%s\n", board.heading);
	for (size_t i = 1; i < board.rows.count && (i <= MAX_ROWS || key == OP_BY_DOMAIN); i++)
		op_buffer_printf(text, "%s\n", board.rows.items[i].text);
	op_buffer_puts(text, "\n");
	return NULL;
}

static struct op_error *print_snapshot(struct op_feed *feed, const struct op_keys *by, FILE *out)
{
	op_cleanup(op_snapshot_free) struct op_snapshot snapshot = { 0 };
	op_autobuffer struct op_buffer text = { 0 };

	OP_TRY(op_feed_read(feed, &snapshot));
	/* A profile with no samples has no event, and still gets its summary. */
	for (uint32_t event = 0; event < OP_MAX(snapshot.profile->data->events.count, 1); event++) {
		op_board_summary(&text, snapshot.profile, event);
		op_buffer_printf(&text, "%s\n\n", snapshot.sampling ? "" : "  (sampling is off)");
		for (size_t i = 0; i < by->count; i++)
			OP_TRY(put_list(&text, &snapshot, event, by->list[i]));
	}
	OP_TRY(op_buffer_check(&text));
	if (fputs(op_buffer_text(&text), out) < 0 || fflush(out))
		return op_error_from_errno(errno, "cannot write the output");
	return NULL;
}

struct op_error *op_top_print(struct op_feed *feed, struct op_top_schedule schedule, FILE *out)
{
	const struct timespec delay = op_timespec_of(schedule.delay_ns);

	feed->keys = schedule.by.set;
	if (!schedule.by.count)
		OP_TRY(op_keys_add(&schedule.by, "domain,image,function"));
	for (uint64_t shown = 1;; shown++) {
		OP_TRY(print_snapshot(feed, &schedule.by, out));
		if (shown == schedule.iterations)
			return NULL;
		nanosleep(&delay, NULL);
	}
}
