// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Changes the store on a thread of its own, so that the caller never waits for a disk. Orders are
 * carried out in turn, and each gives a receipt. Call it from one thread.
 */
#pragma once

#include "libop/store/writer.h"

enum op_order_kind {
	OP_ORDER_APPEND,
	OP_ORDER_AMEND,
	OP_ORDER_SYNC,
	/* These three end the current profile, as the functions of session.h do. */
	OP_ORDER_SAVE,
	OP_ORDER_RESET,
	OP_ORDER_ROTATE,
};

/* What it points to is borrowed only while it is being given. */
struct op_order {
	enum op_order_kind kind;
	const struct op_slice *slice; /* to append */
	const char *name;	      /* to save as */
	/* To amend by. They are moved out, and any that fail wait for the next such order. */
	struct op_late_names *names;
};

/* The caller frees its members. */
struct op_receipt {
	enum op_order_kind kind;
	struct op_error *err;
	struct op_slice *sums; /* of the slice that was to be appended, or NULL */
};

struct op_scribe;

/*
 * Borrows @session, and @notifier, which is called only on the caller's thread. Slices that wait
 * for the disk may take @max_waiting bytes; those that come after that fail. Changes nothing on
 * disk.
 */
op_must_check struct op_error *op_scribe_open(const struct op_session *session,
					      struct op_retention retention, size_t max_waiting,
					      const struct op_notifier *notifier,
					      struct op_scribe **ret);
/* Waits for the orders, and marks the segment complete. Accepts NULL. */
void op_scribe_close(struct op_scribe *scribe);
OP_DEFINE_CLEANUP(struct op_scribe, op_scribe_close)

/* Fails only for lack of memory. Any other failure is in the receipt. */
op_must_check struct op_error *op_scribe_order(struct op_scribe *scribe, struct op_order order);

/* False if no order is finished. With @wait, false only when none is left. */
op_must_check bool op_scribe_collect(struct op_scribe *scribe, bool wait, struct op_receipt *ret);

/* Readable while an order that was carried out waits to be collected. */
int op_scribe_fd(const struct op_scribe *scribe);

/* Adds to @sums those of the slices whose receipts have not been collected. */
op_must_check struct op_error *op_scribe_add_waiting(const struct op_scribe *scribe,
						     struct op_slice *sums);
