// SPDX-License-Identifier: GPL-3.0-or-later
/* How a library tells the user of something that does not stop it. The main decides where to. */
#pragma once

#include "libutil/error.h"

enum op_level {
	OP_DEBUG, /* shown only with --verbose */
	OP_NOTICE,
	OP_WARNING,
};

struct op_notifier {
	/* @message is one line of unescaped text, with no newline, valid during the call. */
	void (*notify)(void *arg, enum op_level level, const char *message);
	void *arg;
};

/* A NULL @notifier drops the message. */
op_printf_like(3) void op_notify(const struct op_notifier *notifier, enum op_level level,
				 const char *format, ...);

/* Passes @err on as a warning, and frees it. Does nothing for NULL. */
void op_warn(const struct op_notifier *notifier, struct op_error *err);
