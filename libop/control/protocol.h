// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What passes over the daemon's socket. A connection carries one request and its reply, as frames:
 * a kind in one byte, the size of the payload in four (little-endian), and the payload.
 *
 *	request:  REQUEST(version, verb, argument and NUL)
 *	reply:    NOTICE(level, text and NUL)..., then ERROR(code, text and NUL) or
 *	          DONE(whether sampling was on before, whether it is now, data)
 */
#pragma once

#include <sys/un.h>

#include "libutil/buffer.h"
#include "libutil/cursor.h"
#include "libutil/notifier.h"

#define OP_SOCKET_NAME "control"
#define OP_LOG_NAME "oprofiled.log"
#define OP_STALE_LOCK_NOTICE "Detected stale lock file. Removing."
#define OP_MAX_REQUEST_SIZE 4096

/* The numbers are on the wire, and a daemon may outlive an upgrade. */
enum op_verb {
	OP_VERB_STATE = 0,  /* nothing but the reply's state */
	OP_VERB_EVENTS = 1, /* data: a line with the spec of each event being counted */
	OP_VERB_STATUS = 2, /* data: lines for a terminal */
	OP_VERB_PEEK = 3,   /* data: the slice being filled, for op_slice_decode() */
	OP_VERB_START = 4,
	OP_VERB_STOP = 5,
	OP_VERB_DUMP = 6,
	OP_VERB_SAVE = 7, /* argument: the name */
	OP_VERB_RESET = 8,
	OP_VERB_SHUTDOWN = 9,
	OP_NR_VERBS
};

struct op_control_request {
	enum op_verb verb;
	const char *argument; /* may be NULL when sent; never when received */
};

struct op_reply {
	pid_t pid; /* the daemon's */
	bool was_running, running;
	struct op_buffer data;
};

static inline void op_reply_free(struct op_reply *reply)
{
	op_buffer_free(&reply->data);
}
#define op_autoreply op_cleanup(op_reply_free)

/* The socket in the open folder @dir. It is reached through /proc, so any path length works. */
struct sockaddr_un op_socket_address(int dir);

void op_control_request_put(struct op_buffer *out, struct op_control_request request);
/* Whether @bytes hold a whole frame, or enough of one to refuse it. */
bool op_control_request_is_complete(struct op_cursor bytes);
/* @ret borrows from @bytes. */
op_must_check struct op_error *op_control_request_parse(struct op_cursor bytes,
							struct op_control_request *ret);

void op_reply_put_notice(struct op_buffer *out, enum op_level level, const char *message);
/* Ends a reply: with @err if there is one, which is borrowed, and else with @reply. */
void op_reply_put_end(struct op_buffer *out, const struct op_error *err,
		      const struct op_reply *reply);
/*
 * Passes the notices on, and returns the daemon's error or fills in @reply but for its pid. A reply
 * that was cut short sets @ret_cut and is no error.
 */
op_must_check struct op_error *op_reply_parse(struct op_cursor bytes,
					      const struct op_notifier *notifier,
					      struct op_reply *reply, bool *ret_cut);
