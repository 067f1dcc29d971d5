// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/xen/logger.h"

#include <xentoollog.h>

static void ignore(struct xentoollog_logger *logger, xentoollog_level level, int errnum,
		   const char *context, const char *format, va_list args)
{
	(void)logger, (void)level, (void)errnum, (void)context, (void)format, (void)args;
}

struct xentoollog_logger *op_xen_silent_logger(void)
{
	static const struct xentoollog_logger logger = { .vmessage = ignore };

	return (struct xentoollog_logger *)&logger;
}
