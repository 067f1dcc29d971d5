// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What domprof-push keeps between runs, in SESSION_DIR/push:
 *
 *	position	how far it has come
 *	outbox/		the parts of one minute that are still to be sent
 *	held/		parts that were refused for a cause that may pass
 *
 * Parts in outbox/ count only once the position says that their minute is queued, and each is
 * removed when it is settled. So after a kill at any point, at most one request is repeated, and
 * with the same bytes.
 */
#pragma once

#include "libop/store/seconds.h"
#include "libutil/arena.h"
#include "libutil/buffer.h"
#include "libutil/vec.h"

#define OP_OUTBOX "outbox"
#define OP_HELD "held"

struct op_position {
	uint64_t done_ns;   /* all that is earlier has been sent, held or given up; 0 at first */
	uint64_t queued_ns; /* the end of the minute in outbox/, or 0 */
	bool was_stored;    /* the store reached @done_ns when that was set */
};

struct op_part {
	const char *box; /* OP_OUTBOX or OP_HELD */
	struct op_time_range minute;
	uint64_t number;
	uint64_t strikes; /* the runs in which it was refused while others were accepted */
};

typedef OP_VEC(struct op_part) op_part_list;

struct op_outbox {
	const char *path, *position_path;
	int dir; /* locked */
	struct op_position position;
	struct op_arena arena;
};

/* Creates what is missing. OP_ERR_BUSY if another process has it open. */
op_must_check struct op_error *op_outbox_open(const char *session_dir, struct op_outbox **ret);
void op_outbox_close(struct op_outbox *outbox);
OP_DEFINE_CLEANUP(struct op_outbox, op_outbox_close)

/* Sets @outbox->position to the stored one, if there is one. */
op_must_check struct op_error *op_outbox_read_position(struct op_outbox *outbox);

/* Adds the parts in @box to @parts, oldest first. */
op_must_check struct op_error *op_outbox_list(const struct op_outbox *outbox, const char *box,
					      op_part_list *parts);

/* The caller frees it. NULL when out of memory. */
char *op_outbox_path(const struct op_outbox *outbox, const struct op_part *part);

/* Each of the rest is on the disk when it returns. */

/* Stores @position. Unless that has a minute queued, it then empties outbox/. */
op_must_check struct op_error *op_outbox_advance(struct op_outbox *outbox,
						 struct op_position position);
op_must_check struct op_error *op_outbox_add(const struct op_outbox *outbox,
					     const struct op_part *part,
					     const struct op_buffer *bytes);
op_must_check struct op_error *op_outbox_remove(const struct op_outbox *outbox,
						const struct op_part *part);
/* Moves @part to held/, with that many @strikes. */
op_must_check struct op_error *op_outbox_hold(const struct op_outbox *outbox,
					      const struct op_part *part, uint64_t strikes);
