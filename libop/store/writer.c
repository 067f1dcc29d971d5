// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/writer.h"

#include <errno.h>

#include "libop/store/age_clock.h"
#include "libop/store/binaries.h"
#include "libop/store/codec.h"
#include "libop/store/history/compactor.h"
#include "libop/store/history/tiers.h"
#include "libop/store/segment.h"
#include "libutil/clock.h"
#include "libutil/file.h"

/* A bounded profile has about this many segments, so a drop costs that share of it. */
#define SEGMENTS_PER_PROFILE 16
#define LARGEST_SEGMENT (UINT64_C(64) << 20)
/* How long a step of the clock must last to age the samples, unless --max-age is shorter. */
#define PATIENCE_NS (3600 * OP_NS_PER_S)

struct op_writer {
	const struct op_session *session;
	const struct op_notifier *notifier;
	struct op_retention retention;
	struct op_age_clock clock;	/* zeroed until the first slice */
	struct op_compactor *compactor; /* NULL unless history is merged */

	int dir, fd; /* the profile and its live segment; -1 until needed */
	uint64_t number, size, start_ns;
	uint64_t period; /* the ten minutes in which its slices begin; 0 before the first */
	bool name_synced;
	struct op_chunk dropped; /* what has yet to be recorded as dropped */
};

struct op_error *op_writer_open(const struct op_session *session, struct op_retention retention,
				const struct op_notifier *notifier, struct op_writer **ret)
{
	op_cleanup(op_writer_closep) struct op_writer *writer = malloc(sizeof(*writer));

	OP_TRY_ALLOC(writer);
	*writer = (struct op_writer){
		.session = session,
		.notifier = notifier,
		.retention = retention,
		.dir = -1,
		.fd = -1,
	};
	if (retention.merges)
		OP_TRY(op_compactor_open(session, retention, notifier, &writer->compactor));
	*ret = op_steal(writer);
	return NULL;
}

static struct op_error *write_error(const struct op_writer *writer)
{
	return op_error_from_errno(errno, "cannot write to %s/samples/" OP_CURRENT_PROFILE,
				   writer->session->path);
}

/* A recorder that was killed may have left a copy half made. */
static void remove_drafts(int dir)
{
	op_cleanup(closedirp) DIR *listing = op_folder_list(dir, OP_BINARIES_FOLDER);
	char task[64];

	for (const char *name; listing && (name = op_folder_next(listing));) {
		struct op_span thread = op_span_of(name);

		if (!op_span_eat(&thread, OP_DRAFT_PREFIX))
			continue;
		snprintf(task, sizeof(task), "/proc/self/task/%.20s", thread.at);
		if (access(task, F_OK))
			unlinkat(dirfd(listing), name, 0);
	}
}

/* Each run begins a new segment, so nothing that a killed run left needs repair. */
static struct op_error *begin_segment(struct op_writer *writer, uint64_t start_ns)
{
	const struct op_session *session = writer->session;
	op_autovec op_segment_ids ids = { 0 };

	op_closep(&writer->dir);
	writer->dir = op_session_create_current(session);
	if (writer->dir < 0)
		return write_error(writer);
	remove_drafts(writer->dir);
	OP_TRY(op_segments_list(writer->dir, &ids));
	writer->number = 1;
	op_vec_each(id, &ids)
		writer->number = OP_MAX(writer->number, id->last + 1);

	/* It gets its name only once readers can tell that it is live. */
	op_autoclose int fd = op_session_create_file(session, writer->dir, OP_DRAFT_PREFIX,
						     O_WRONLY | O_TRUNC | O_APPEND);

	if (fd < 0)
		return write_error(writer);
	op_segment_mark_live(fd);
	if (renameat(writer->dir, OP_DRAFT_PREFIX, writer->dir,
		     op_segment_name(op_recorded_segment(writer->number)).text))
		return write_error(writer);
	writer->fd = op_steal_fd(&fd);
	writer->size = 0;
	writer->start_ns = start_ns;
	writer->period = 0;
	writer->name_synced = false;
	op_compactor_remind(writer->compactor);
	return NULL;
}

static struct op_error *put_chunk(struct op_writer *writer, const struct op_chunk *about,
				  const void *payload, size_t size)
{
	op_autobuffer struct op_buffer chunk = { 0 };

	OP_TRY(op_chunk_pack(about, payload, size, writer->size, &chunk));
	if (op_file_write(writer->fd, chunk.data, chunk.size)) {
		writer->size += chunk.size;
		return NULL;
	}

	struct op_error *err = write_error(writer);

	/* Nothing may follow a torn chunk: if it cannot be cut off, the segment ends with it. */
	if (!writer->size)
		unlinkat(writer->dir, op_segment_name(op_recorded_segment(writer->number)).text, 0);
	if (!writer->size || ftruncate(writer->fd, writer->size))
		op_closep(&writer->fd);
	return err;
}

struct op_error *op_writer_sync(struct op_writer *writer)
{
	if (writer->fd < 0)
		return NULL;
	if (fdatasync(writer->fd))
		return write_error(writer);
	/* EINVAL: this file system has no way to sync a folder. */
	if (!writer->name_synced && (fsync(writer->dir) || fsync(writer->session->samples)) &&
	    errno != EINVAL)
		return write_error(writer);
	writer->name_synced = true;
	return NULL;
}

static void end_segment(struct op_writer *writer)
{
	if (writer->fd < 0)
		return;
	op_warn(writer->notifier,
		put_chunk(writer, &(struct op_chunk){ .type = OP_CHUNK_END }, NULL, 0));
	op_warn(writer->notifier, op_writer_sync(writer));
	op_closep(&writer->fd);
}

static uint64_t period_of(const struct op_chunk *slice)
{
	return op_period_of(slice->start_ns, OP_SHORTEST_PERIOD_S);
}

static bool segment_is_over(const struct op_writer *writer, const struct op_chunk *next)
{
	struct op_retention retention = writer->retention;
	struct stat status;

	/* Someone may have removed the profile under us. */
	if (fstat(writer->fd, &status) || !status.st_nlink)
		return true;
	/* Only whole segments are merged. */
	if (retention.merges && writer->period && writer->period != period_of(next))
		return true;
	return writer->size >= LARGEST_SEGMENT ||
	       (retention.max_bytes &&
		writer->size >= retention.max_bytes / SEGMENTS_PER_PROFILE) ||
	       (retention.max_age_ns &&
		next->end_ns - writer->start_ns >= retention.max_age_ns / SEGMENTS_PER_PROFILE);
}

static void keep_binaries(const struct op_writer *writer, const struct op_packed_slice *packed)
{
	op_autoclose int binaries =
		openat(writer->dir, OP_BINARIES_FOLDER, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (binaries < 0)
		return;
	op_vec_each(identity, &packed->binaries)
		op_binaries_touch(binaries, identity, packed->about.end_ns);
}

/* Tells whether anything was dropped. */
static bool drop_oldest(struct op_writer *writer, uint64_t now_ns)
{
	const struct op_retention retention = writer->retention;
	struct op_chunk before = writer->dropped;

	if (writer->dir < 0)
		return false;
	if (retention.merges && retention.max_bytes)
		op_retention_evict_binaries(writer->dir, retention.max_bytes, now_ns,
					    writer->notifier);
	if (retention.max_bytes && op_retention_bytes(writer->dir) > retention.max_bytes)
		op_compactor_make_room(writer->compactor, writer->dir, now_ns);
	else if (!retention.max_age_ns)
		return false;
	op_compactor_hold(writer->compactor);
	op_warn(writer->notifier, op_retention_apply(writer->dir, retention, now_ns,
						     writer->notifier, &writer->dropped));
	op_compactor_let_go(writer->compactor);
	return before.end_ns != writer->dropped.end_ns || before.samples != writer->dropped.samples;
}

static struct op_error *record_drops(struct op_writer *writer)
{
	if (!writer->dropped.end_ns)
		return NULL;
	writer->dropped.type = OP_CHUNK_DROPPED;
	OP_TRY(put_chunk(writer, &writer->dropped, NULL, 0));
	writer->dropped = (struct op_chunk){ 0 };
	return NULL;
}

static struct op_error *put_slice(struct op_writer *writer, const struct op_packed_slice *packed)
{
	if (writer->fd >= 0 && segment_is_over(writer, &packed->about))
		end_segment(writer);
	if (writer->fd < 0)
		OP_TRY(begin_segment(writer, packed->about.end_ns));
	writer->period = period_of(&packed->about);
	return put_chunk(writer, &packed->about, packed->payload.data, packed->payload.size);
}

struct op_error *op_slice_pack(const struct op_slice *slice, struct op_packed_slice *packed)
{
	packed->about = op_slice_about(slice);
	packed->boot_ns = op_clock_ns(CLOCK_BOOTTIME);
	op_vec_each(image, &slice->images)
		if (image->identity.size)
			OP_TRY_ALLOC(op_vec_push(&packed->binaries, image->identity));
	return op_slice_encode(slice, &packed->payload);
}

size_t op_packed_slice_size(const struct op_packed_slice *packed)
{
	return packed->payload.size + packed->binaries.count * sizeof(struct op_identity);
}

void op_packed_slice_free(struct op_packed_slice *packed)
{
	op_buffer_free(&packed->payload);
	op_vec_free(&packed->binaries);
}

/* When the newest segment was written that is not from after @limit_ns, or 0. */
static uint64_t last_written_ns(const struct op_session *session, uint64_t limit_ns)
{
	op_autoclose int dir = openat(session->samples, OP_CURRENT_PROFILE,
				      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	op_autovec op_segment_ids ids = { 0 };

	if (dir < 0 || op_failed(op_segments_list(dir, &ids)))
		return 0;
	for (size_t i = ids.count; i--;) {
		uint64_t written_ns = op_segment_written_ns(dir, ids.items[i]);

		if (written_ns <= limit_ns)
			return written_ns;
	}
	return 0;
}

/* Before @packed is written. */
static uint64_t read_clock(struct op_writer *writer, const struct op_packed_slice *packed)
{
	const struct op_moment now = { packed->about.end_ns, packed->boot_ns };
	const uint64_t patience_ns =
		OP_MIN(PATIENCE_NS, writer->retention.max_age_ns ?: PATIENCE_NS);
	/* An earlier run may have written later segments during a step that has yet to last. */
	const uint64_t settled_ns = now.wall_ns - OP_MIN(patience_ns, now.wall_ns);

	if (!writer->clock.patience_ns)
		writer->clock = op_age_clock_start(
			patience_ns, last_written_ns(writer->session, settled_ns), now);
	return op_age_clock_read(&writer->clock, now);
}

struct op_error *op_writer_append_packed(struct op_writer *writer,
					 const struct op_packed_slice *packed)
{
	const uint64_t now_ns = read_clock(writer, packed);
	struct op_error *err = put_slice(writer, packed);

	/* On a full disk, what is over the bounds may be just the room that is missing. */
	if (err && drop_oldest(writer, now_ns)) {
		op_error_free(err);
		err = put_slice(writer, packed);
	}
	OP_TRY(err);
	keep_binaries(writer, packed);
	drop_oldest(writer, now_ns);
	op_warn(writer->notifier, record_drops(writer));
	op_compactor_run(writer->compactor, writer->dir, now_ns);
	return NULL;
}

struct op_error *op_writer_append(struct op_writer *writer, const struct op_slice *slice)
{
	op_cleanup(op_packed_slice_free) struct op_packed_slice packed = { 0 };

	OP_TRY(op_slice_pack(slice, &packed));
	return op_writer_append_packed(writer, &packed);
}

struct op_error *op_writer_amend(struct op_writer *writer, const struct op_late_names *names)
{
	for (size_t first = 0; first < names->list.count; first += OP_MAX_LATE_NAMES) {
		op_autobuffer struct op_buffer payload = { 0 };
		struct op_chunk about;

		OP_TRY(op_late_names_encode(names, first, &payload, &about));
		if (writer->fd < 0)
			OP_TRY(begin_segment(writer, about.end_ns));
		OP_TRY(put_chunk(writer, &about, payload.data, payload.size));
	}
	return NULL;
}

void op_writer_settle(struct op_writer *writer)
{
	op_compactor_settle(writer->compactor, writer->dir);
}

void op_writer_release(struct op_writer *writer)
{
	op_compactor_halt(writer->compactor);
	end_segment(writer);
	op_closep(&writer->dir);
	writer->dropped = (struct op_chunk){ 0 };
}

void op_writer_close(struct op_writer *writer)
{
	if (!writer)
		return;
	op_writer_release(writer);
	op_compactor_close(writer->compactor);
	free(writer);
}
