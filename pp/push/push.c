// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/push/push.h"

#include <inttypes.h>
#include <signal.h>

#include "libutil/file.h"
#include "pp/push/history.h"
#include "pp/push/outbox.h"
#include "pp/push/parts.h"
#include "pp/push/server.h"

#define MAX_HELD 100
#define MAX_STRIKES 10
/* So many doubtful refusals in a row are taken for an outage, and end the run. */
#define MAX_DOUBTS 3

struct run {
	struct op_push *push;
	const struct op_notifier *notifier;
	struct op_outbox *outbox;
	struct op_history history;
	uint64_t now_ns;
	uint64_t end_ns;	     /* of what is ready to be sent */
	struct op_time_range minute; /* the one that is being encoded */
	size_t nr_held, nr_accepted;
	size_t nr_doubts;	/* since the last part that was accepted */
	struct op_error *doubt; /* the first refusal that a later run may overcome */
};

static void free_run(struct run *run)
{
	op_outbox_close(run->outbox);
	op_history_free(&run->history);
	op_error_free(run->doubt);
}

static struct op_error *begin_run(struct run *run, struct op_push *push)
{
	run->push = push;
	run->notifier = &push->progress->notifier;
	run->history.session_dir = push->settings->session_dir;
	run->history.progress = push->progress;
	OP_TRY(op_outbox_open(push->settings->session_dir, &run->outbox));
	run->now_ns = op_clock_ns(CLOCK_REALTIME);
	return NULL;
}

static uint64_t seconds_up(uint64_t ns)
{
	return (ns + OP_NS_PER_S - 1) / OP_NS_PER_S;
}

op_error_maker static struct op_error *refusal(const struct run *run, struct op_time_range range,
					       const struct op_reply *reply)
{
	return op_error_new(OP_ERR_SYSTEM, "%s did not take the samples of %s..%s: %s; %s",
			    run->push->settings->url, op_time_text(range.from_ns).text,
			    op_time_text(range.to_ns).text, reply->text, reply->advice);
}

static void give_up(struct run *run, struct op_time_range range, const struct op_reply *reply)
{
	op_autoerror struct op_error *err = refusal(run, range, reply);

	op_notify(run->notifier, OP_WARNING,
		  "gave up: %s, and then run domprof-push --range=@%" PRIu64 "..@%" PRIu64,
		  err->message, seconds_up(range.from_ns), seconds_up(range.to_ns));
	run->push->gave_up = true;
}

static struct op_error *post(struct run *run, const char *path, struct op_time_range minute,
			     struct op_reply *ret)
{
	OP_TRY(op_server_send(run->push->settings, path, minute, ret));
	/* A backlog soon meets the rate limit, which a second's rest refills. */
	if (ret->status == 429) {
		sleep(1);
		OP_TRY(op_server_send(run->push->settings, path, minute, ret));
	}
	if (ret->verdict == OP_ACCEPTED) {
		run->nr_accepted++;
		run->nr_doubts = 0;
		op_notify(run->notifier, OP_DEBUG, "sent samples of %s..%s",
			  op_time_text(minute.from_ns).text, op_time_text(minute.to_ns).text);
	}
	return NULL;
}

static void restore_signals(sigset_t *mask)
{
	sigprocmask(SIG_SETMASK, mask, NULL);
}

/*
 * Sends @part, and removes it if it is accepted. A request to stop waits for both, or else the next
 * run would send it again. curl inherits the mask.
 */
static struct op_error *send_part(struct run *run, const struct op_part *part, struct op_reply *ret)
{
	op_autofree char *path = op_outbox_path(run->outbox, part);
	op_cleanup(restore_signals) sigset_t before;
	sigset_t stops;

	sigemptyset(&stops);
	sigaddset(&stops, SIGHUP);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigprocmask(SIG_BLOCK, &stops, &before);
	OP_TRY_ALLOC(path);
	OP_TRY(post(run, path, part->minute, ret));
	return ret->verdict == OP_ACCEPTED ? op_outbox_remove(run->outbox, part) : NULL;
}

static void note_doubt(struct run *run, const struct op_part *part, const struct op_reply *reply)
{
	run->nr_doubts++;
	if (!run->doubt)
		run->doubt = refusal(run, part->minute, reply);
}

/* The server has said how far back it goes, which spares asking it about each earlier minute. */
static struct op_error *skip_too_old(struct run *run, const struct op_part *part,
				     const struct op_reply *reply)
{
	uint64_t to_ns = op_minute_of(reply->oldest_ns + OP_MINUTE_NS - 1);

	to_ns = OP_MAX(OP_MIN(to_ns, run->end_ns), part->minute.to_ns);
	give_up(run, (struct op_time_range){ part->minute.from_ns, to_ns }, reply);
	return op_outbox_advance(run->outbox, (struct op_position){ to_ns, .was_stored = true });
}

/* Leaves the minute queued if the server seems to be out of order. */
static struct op_error *send_queued(struct run *run)
{
	op_autovec op_part_list parts = { 0 };
	struct op_reply reply = { 0 };

	OP_TRY(op_outbox_list(run->outbox, OP_OUTBOX, &parts));
	op_vec_each(part, &parts) {
		if (run->nr_doubts >= MAX_DOUBTS)
			return NULL;
		OP_TRY(send_part(run, part, &reply));
		switch (reply.verdict) {
		case OP_ACCEPTED:
			break;
		case OP_UNAVAILABLE:
			return refusal(run, part->minute, &reply);
		case OP_TOO_OLD:
			return skip_too_old(run, part, &reply);
		case OP_INVALID:
			give_up(run, part->minute, &reply);
			OP_TRY(op_outbox_remove(run->outbox, part));
			break;
		case OP_DOUBTFUL:
			note_doubt(run, part, &reply);
			if (run->nr_held >= MAX_HELD)
				return NULL;
			OP_TRY(op_outbox_hold(run->outbox, part, 0));
			run->nr_held++;
			break;
		}
	}
	return op_outbox_advance(run->outbox,
				 (struct op_position){ .done_ns = run->outbox->position.queued_ns,
						       .was_stored = true });
}

/* A refusal counts against a part only if the server is seen to work, so an outage costs none. */
static struct op_error *send_held(struct run *run, const op_part_list *parts)
{
	struct op_reply reply = { 0 };

	op_vec_each(part, parts) {
		OP_TRY(send_part(run, part, &reply));
		if (reply.verdict == OP_ACCEPTED)
			continue;
		if (reply.verdict == OP_UNAVAILABLE)
			return refusal(run, part->minute, &reply);

		const uint64_t strikes = part->strikes + (run->nr_accepted > 0);

		if (reply.verdict != OP_DOUBTFUL || strikes >= MAX_STRIKES) {
			give_up(run, part->minute, &reply);
			OP_TRY(op_outbox_remove(run->outbox, part));
			continue;
		}
		note_doubt(run, part, &reply);
		OP_TRY(op_outbox_hold(run->outbox, part, strikes));
		/* With no room left, only a held part can show that the server works. */
		if (!run->nr_accepted && run->nr_doubts >= MAX_DOUBTS && run->nr_held < MAX_HELD)
			break;
	}
	return NULL;
}

/* Visits the parts of the first minute in @range that has samples, and sets @run->minute to it. */
static struct op_error *encode_next(struct run *run, struct op_time_range range,
				    op_part_visitor *visit)
{
	op_cleanup(op_profile_freep) struct op_profile *profile = NULL;

	OP_TRY(op_history_next_minute(&run->history, range, &run->minute));
	if (!run->minute.to_ns)
		return NULL;

	struct op_error *err = op_history_load(&run->history, run->minute, &profile);

	op_progress_clear(run->push->progress);
	OP_TRY(err);
	return op_parts_encode(profile, run->minute, run->push->settings, visit, run);
}

static struct op_error *queue_part(void *arg, unsigned number, const struct op_buffer *bytes)
{
	const struct run *run = arg;
	const struct op_part part = { OP_OUTBOX, run->minute, .number = number };

	return op_outbox_add(run->outbox, &part, bytes);
}

static struct op_error *notice_removed_samples(struct run *run)
{
	const struct op_position position = run->outbox->position;

	if (!position.was_stored || op_history_reaches(&run->history, position.done_ns))
		return NULL;
	op_notify(run->notifier, OP_WARNING,
		  "gave up: any samples of %s..%s were removed before they were sent; run "
		  "domprof-push --flush before a reset, or raise --max-size and --max-age",
		  op_time_text(position.done_ns).text,
		  op_time_text(op_history_resumes(&run->history, position.done_ns, run->now_ns))
			  .text);
	run->push->gave_up = true;
	return op_outbox_advance(run->outbox, (struct op_position){ .done_ns = position.done_ns });
}

/*
 * The position never passes time that had no samples until a later minute is sent. So a clock that
 * was briefly far ahead does not take the position with it.
 */
static struct op_error *send_minutes(struct run *run)
{
	const struct op_position *position = &run->outbox->position;

	if (position->queued_ns)
		OP_TRY(send_queued(run));
	if (!position->queued_ns)
		OP_TRY(notice_removed_samples(run));
	while (!position->queued_ns && run->nr_doubts < MAX_DOUBTS) {
		struct op_position queued = *position;

		OP_TRY(encode_next(run, (struct op_time_range){ position->done_ns, run->end_ns },
				   queue_part));
		queued.queued_ns = run->minute.to_ns;
		if (!queued.queued_ns)
			break;
		OP_TRY(op_outbox_advance(run->outbox, queued));
		OP_TRY(send_queued(run));
	}
	return NULL;
}

static struct op_error *find_position(struct run *run)
{
	struct op_position position = { .done_ns = run->push->since_ns };

	if (position.done_ns)
		return op_outbox_advance(run->outbox, position);
	OP_TRY(op_outbox_read_position(run->outbox));
	position = run->outbox->position;
	if (!position.done_ns) {
		position.done_ns = op_minute_of(run->now_ns) - OP_MINUTE_NS;
		return op_outbox_advance(run->outbox, position);
	}
	/* To go back unasked would send everything twice after a boot with an unset clock. */
	if (position.done_ns > run->now_ns)
		return op_error_new(OP_ERR_BUSY,
				    "the clock has been set back, and nothing that is recorded "
				    "before it reaches %s again will be sent; if it is right now, "
				    "run domprof-push --since=-1s",
				    op_time_text(position.done_ns).text);
	/* The clock was ahead when that minute was queued, and it would block the true ones. */
	if (position.queued_ns > run->now_ns) {
		position.queued_ns = 0;
		return op_outbox_advance(run->outbox, position);
	}
	return NULL;
}

struct op_error *op_push_new(struct op_push *push)
{
	op_cleanup(free_run) struct run run = { 0 };
	op_autovec op_part_list held = { 0 };

	OP_TRY(begin_run(&run, push));
	OP_TRY(find_position(&run));
	OP_TRY(op_history_survey(&run.history, run.outbox->position.done_ns));
	OP_TRY(op_outbox_list(run.outbox, OP_HELD, &held));
	run.nr_held = held.count;
	run.end_ns = push->flush ? OP_MIN(run.history.end_ns, run.now_ns)
				 : op_history_ready(&run.history, run.now_ns);

	struct op_error *err = send_minutes(&run) ?: send_held(&run, &held) ?: op_steal(run.doubt);

	if (err)
		return op_error_advise(err, "the next run tries again");
	if (!push->flush)
		return NULL;
	/* A reset may follow, and is then no loss to warn of. */
	return op_outbox_advance(run.outbox,
				 (struct op_position){ .done_ns = run.outbox->position.done_ns });
}

static struct op_error *send_at_once(void *arg, unsigned number, const struct op_buffer *bytes)
{
	struct run *run = arg;
	op_autobuffer struct op_buffer path = { 0 };
	struct op_reply reply = { 0 };

	(void)number;
	op_buffer_printf(&path, "%s/request", run->outbox->path);
	OP_TRY(op_buffer_check(&path));
	OP_TRY(op_file_replace(path.data, 0600, bytes->data, bytes->size));

	struct op_error *err = post(run, path.data, run->minute, &reply);

	unlink(path.data);
	OP_TRY(err);
	if (reply.verdict == OP_ACCEPTED)
		return NULL;
	return op_error_advise(refusal(run, run->minute, &reply),
			       "then give a range that begins with that minute");
}

struct op_error *op_push_range(struct op_push *push, struct op_time_range range)
{
	op_cleanup(free_run) struct run run = { 0 };

	OP_TRY(begin_run(&run, push));
	OP_TRY(op_history_survey(&run.history, range.from_ns));
	range.to_ns = OP_MIN(range.to_ns, run.history.end_ns);
	do {
		OP_TRY(encode_next(&run, range, send_at_once));
		range.from_ns = run.minute.to_ns;
	} while (range.from_ns);
	if (!run.nr_accepted)
		return op_error_new(OP_ERR_NOT_FOUND,
				    "%s holds no samples of that time; check --range",
				    push->settings->session_dir);
	return NULL;
}
