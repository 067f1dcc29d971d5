// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "libutil/notifier.h"

/* A bad file costs its own names and no more: turns @err into a warning, unless memory ran out. */
op_must_check static inline struct op_error *op_tolerate(const struct op_notifier *notifier,
							 struct op_error *err)
{
	if (err && err->code == OP_ERR_NO_MEMORY)
		return err;
	op_warn(notifier, err);
	return NULL;
}
