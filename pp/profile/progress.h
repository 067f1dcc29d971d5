// SPDX-License-Identifier: GPL-3.0-or-later
/* A status line for work that takes long, which keeps out of the way of other messages. */
#pragma once

#include <stdio.h>

#include "libutil/intern.h"
#include "libutil/notifier.h"

struct op_progress {
	/* Use this one. It takes the line down first, and passes no message on twice. */
	struct op_notifier notifier;

	const struct op_notifier *next;
	FILE *terminal;
	uint64_t due_ns;
	char line[64];
	bool shown;
	struct op_strings said;
};

/* The line shows only if @stream, which may be NULL, is a terminal. @progress must not move. */
void op_progress_init(struct op_progress *progress, FILE *stream, const struct op_notifier *next);
/* Says what is going on. Work that ends soon shows nothing. */
op_printf_like(2) void op_progress_set(struct op_progress *progress, const char *format, ...);
void op_progress_clear(struct op_progress *progress);
void op_progress_deinit(struct op_progress *progress);
