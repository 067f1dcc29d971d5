// SPDX-License-Identifier: GPL-3.0-or-later
/* What ends a run of operf: a signal, the clock, or the end of its command or its processes. */
#pragma once

#include "daemon/operf/child.h"
#include "daemon/operf/options.h"
#include "daemon/pipeline/recorder.h"

struct operf_watch {
	int signals;
	bool ignored_interrupt; /* we were started so, and the command has inherited that */
	int ending;		/* the signal that asked for the end, or 0 */
	bool is_time_up;
};

/* From now on signals wait for operf_watch_run(), so that none can leave Xen's counters held. */
op_must_check struct op_error *operf_watch_open(struct operf_watch *ret);

/*
 * Steps @recorder until the end. A first signal is passed on to a running @child, whose end is
 * then awaited; a second ends the run regardless.
 */
op_must_check struct op_error *operf_watch_run(struct operf_watch *watch,
					       struct op_recorder *recorder,
					       struct operf_child *child,
					       const struct operf_options *options);

/* Waits up to @ms for a signal that asks for the end, and tells whether one came. */
bool operf_watch_pause(struct operf_watch *watch, int ms);
