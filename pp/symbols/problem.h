// SPDX-License-Identifier: GPL-3.0-or-later
/* Tells a bad file, which a report outlives, from a lack of memory, which ends it. */
#pragma once

#include <errno.h>

#include "libutil/notifier.h"

/*
 * libelf, libdw, libbfd and the demangler take a lack of memory for damage, or for the absence of
 * what they were asked for. Only errno tells, so ask before any system call that may fail.
 */
static inline bool op_memory_was_refused(void)
{
	return errno == ENOMEM;
}

/* A bad file costs its own names and no more: turns @err into a warning, unless memory ran out. */
op_must_check static inline struct op_error *op_tolerate(const struct op_notifier *notifier,
							 struct op_error *err)
{
	if (op_memory_was_refused() || (err && err->code == OP_ERR_NO_MEMORY)) {
		op_error_free(err);
		return op_error_no_memory();
	}
	op_warn(notifier, err);
	return NULL;
}
