// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/notifier.h"

#include <stdarg.h>

void op_notify(const struct op_notifier *notifier, enum op_level level, const char *format, ...)
{
	op_autofree char *message = NULL;
	char start[512];
	va_list args;

	if (!notifier)
		return;
	va_start(args, format);
	if (vasprintf(&message, format, args) < 0)
		message = NULL;
	va_end(args);
	/* With no memory for all of the message, its start must do. */
	if (!message) {
		va_start(args, format);
		vsnprintf(start, sizeof(start), format, args);
		va_end(args);
	}
	notifier->notify(notifier->arg, level, message ?: start);
}

void op_warn(const struct op_notifier *notifier, struct op_error *err)
{
	if (err)
		op_notify(notifier, OP_WARNING, "%s", err->message);
	op_error_free(err);
}
