// SPDX-License-Identifier: GPL-3.0-or-later
/* Sends one part to Pyroscope's POST /ingest, through curl, and tells what the reply means. */
#pragma once

#include "libop/store/seconds.h"
#include "pp/push/settings.h"

enum op_verdict {
	OP_ACCEPTED,
	OP_UNAVAILABLE, /* no reply, or one that any other part would get too */
	OP_TOO_OLD,
	OP_INVALID,  /* this part will never be accepted */
	OP_DOUBTFUL, /* the cause may lie in the part or in the server */
};

struct op_reply {
	enum op_verdict verdict;
	unsigned status;    /* HTTP's, or 0 */
	uint64_t oldest_ns; /* with OP_TOO_OLD: the server takes only what is later */
	const char *advice; /* what to do about it */
	char text[512];	    /* the server's own words, or curl's */
};

/* Judges the reply to a part of the minute that begins at @from_ns. */
struct op_reply op_reply_judge(unsigned status, const char *body, uint64_t from_ns);

/* Sends the file @path, a part of @minute. It is an error only if curl cannot be run. */
op_must_check struct op_error *op_server_send(const struct op_push_settings *settings,
					      const char *path, struct op_time_range minute,
					      struct op_reply *ret);
