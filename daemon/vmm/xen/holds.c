// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/xen/holds.h"

#include <errno.h>

#include "daemon/vmm/xen/watchdog.h"
#include "libutil/clock.h"

#define MAX_RESCUE_MS 2000

struct op_holds {
	xencall_handle *xen;
	struct op_pause_file file;
	struct op_watchdog watchdog;
};

OP_DEFINE_CLEANUP(struct op_holds, op_holds_close)

struct op_error *op_holds_open(xencall_handle *xen, const char *prefix, struct op_holds **ret)
{
	op_cleanup(op_holds_closep) struct op_holds *holds = malloc(sizeof(*holds));

	OP_TRY_ALLOC(holds);
	*holds = (struct op_holds){ xen, OP_NO_PAUSE_FILE, OP_NO_WATCHDOG };
	OP_TRY(op_pause_file_create(prefix, &holds->file));
	if (!op_pause_init(holds->file.pause, xen))
		return op_error_advise(
			op_error_from_errno(errno, "cannot pause guests safely, which takes Xen's "
						   "multicall and Linux's membarrier"),
			"use --guest-detail=programs");
	OP_TRY(op_watchdog_start(&holds->file, xen, &holds->watchdog));
	*ret = op_steal(holds);
	return NULL;
}

void op_holds_close(struct op_holds *holds)
{
	if (!holds)
		return;
	if (holds->file.pause)
		op_pause_end(holds->file.pause, holds->xen);
	op_watchdog_stop(&holds->watchdog);
	if (holds->file.pause)
		op_pause_file_settle(&holds->file, holds->xen);
	op_pause_file_close(&holds->file);
	free(holds);
}

bool op_holds_begin(struct op_holds *holds, uint32_t domain, multicall_entry_t *more, size_t count)
{
	struct op_pause *pause = holds->file.pause;
	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);

	if (op_watchdog_is_gone(&holds->watchdog, 0) || !op_pause_announce(pause, domain, now_ns))
		return false;
	if (op_watchdog_set_alarm(&holds->watchdog, now_ns) &&
	    op_pause_begin(pause, holds->xen, more, count))
		return true;
	op_holds_end(holds);
	return false;
}

/* A watchdog that dies or stalls in the middle of a rescue leaves the rest to us. */
static void await_rescue(struct op_holds *holds)
{
	struct op_pause *pause = holds->file.pause;

	for (int ms = 0; op_pause_is_seized(pause); ms++)
		if (ms == MAX_RESCUE_MS || op_watchdog_is_gone(&holds->watchdog, 1)) {
			op_watchdog_stop(&holds->watchdog);
			op_pause_rescue(pause, holds->xen);
			return;
		}
}

bool op_holds_end(struct op_holds *holds)
{
	bool stood_still = op_pause_end(holds->file.pause, holds->xen);

	await_rescue(holds);
	return stood_still;
}
