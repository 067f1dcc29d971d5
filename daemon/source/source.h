// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A source hands raw records to a sink. It knows nothing of images, slices or the store, and the
 * sink knows nothing of rings and hypercalls.
 */
#pragma once

#include "daemon/source/record.h"
#include "libutil/buffer.h"

struct op_source;

struct op_source_ops {
	enum op_source_kind kind;
	/*
	 * It tells which tasks run in this domain, and what they have mapped. Such a source starts
	 * before the others, stops after them, and is drained first.
	 */
	bool follows_tasks;
	/* A source opens stopped, and may be started and stopped any number of times. */
	struct op_error *(*start)(struct op_source *source);
	struct op_error *(*stop)(struct op_source *source);
	/* Optional, and cheap. For an @fd that forgets that it is readable once it is polled. */
	bool (*is_due)(const struct op_source *source);
	/*
	 * Optional. Fixes what the next drain hands over. In a round all sources are marked and
	 * then all are drained, so that samples without a pid come after the switches that explain
	 * them.
	 */
	void (*mark)(struct op_source *source);
	/* With @flush, nothing that happened before the call may be held back. */
	struct op_error *(*drain)(struct op_source *source, const struct op_sink *sink, bool flush);
	/*
	 * Optional. Follows a flush of all sources, and hands over what is still going on. A source
	 * that follows tasks is drained again as soon as the recorder is done with the slice.
	 */
	struct op_error *(*settle)(struct op_source *source, const struct op_sink *sink);

	/* Optional. Appends whole lines for `opcontrol --status`. */
	void (*describe)(const struct op_source *source, struct op_buffer *out);
	/* Leaves the machine as the source found it. */
	void (*close)(struct op_source *source);
};

/* The first member of each source's own state. */
struct op_source {
	const struct op_source_ops *ops;
	/* What it counts, for as long as it is open. None if it only tracks tasks. */
	const struct op_event *events;
	size_t nr_events;
	const char *blind_spots; /* for every report; may be NULL */

	/* While started, it is drained when @fd (unless -1) is readable, and by @interval_ns. */
	int fd;
	uint64_t interval_ns;
	/* Its samples have no pid, so it is drained only in a round, in which tasks are flushed. */
	bool needs_round;
};

static inline void op_source_close(struct op_source *source)
{
	source->ops->close(source);
}
OP_DEFINE_CLEANUP(struct op_source, op_source_close)
