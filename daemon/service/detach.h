// SPDX-License-Identifier: GPL-3.0-or-later
/* Going into the background, such that the caller still learns how the start went. */
#pragma once

#include "libutil/error.h"

struct op_detachment {
	bool is_daemon;
	int status; /* the caller's side: what to exit with */
	int ready;  /* the daemon's side */
};

/*
 * Forks. The daemon returns at once, in a session of its own but still with the caller's stderr.
 * The caller returns when the daemon has called op_detach_complete() or has ended.
 */
op_must_check struct op_error *op_detach(struct op_detachment *ret);

/* Lets go of the caller and of its standard streams. */
op_must_check struct op_error *op_detach_complete(struct op_detachment *detachment);
