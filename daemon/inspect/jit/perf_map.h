// SPDX-License-Identifier: GPL-3.0-or-later
/* The text of a /tmp/perf-PID.map, whose lines read "START SIZE NAME" in hex. */
#pragma once

#include "daemon/inspect/jit/history.h"

/* Adds the lines of @text to @history, and skips any of another form. False when out of memory. */
op_must_check bool op_perf_map_parse(struct op_span text, struct op_jit_when when,
				     struct op_jit_history *history);
