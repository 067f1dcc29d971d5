// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Pauses a domain so that another process can end that pause, exactly once, whenever its owner dies
 * or stalls.
 *
 * Xen only counts a domain's pauses: one unpause too few leaves it frozen, and one too many takes
 * away someone else's. A flag of ours cannot tell which is due, as we may die between the flag and
 * the hypercall. So the calls themselves lie in shared memory, where Xen writes the result of each
 * entry of a multicall before any signal can take effect.
 *
 * An owner that has only stalled may still make its calls. So a rescuer first spoils their
 * requests, and Xen then refuses them.
 *
 * Nothing here allocates or locks, so it suits the child of a process with threads.
 */
#pragma once

#include <xencall.h>

#include "daemon/vmm/xen/domctl.h"

/* The calls with which one party ends the pause. */
struct op_pause_ending {
	multicall_entry_t describe, unpause;
	struct xen_domctl description, request;
};

/* It starts as zeros, in one page that the owner and its rescuers share. */
struct op_pause {
	/* When the pause began, on CLOCK_MONOTONIC; or that there is none, or a rescuer has it. */
	_Atomic uint64_t state;
	uint32_t domain;
	/* These pause the domain, describe it as it then stands, and do what the owner adds. */
	multicall_entry_t calls[2 + OP_MAX_CONTEXTS];
	struct xen_domctl request, description;
	struct op_pause_ending by_owner, by_rescuer;
};

/* Once, in the owner's process. False, with errno set, if the kernel or Xen lacks something. */
bool op_pause_init(struct op_pause *pause, xencall_handle *xen);

/*
 * The owner's three steps. If the first is false, an earlier pause is unsettled, and the others
 * must not follow. Otherwise the last must, even if the second fails.
 */
bool op_pause_announce(struct op_pause *pause, uint32_t domain, uint64_t now_ns);
/* Also makes the @count calls of @more, up to OP_MAX_CONTEXTS, and sets their results. */
bool op_pause_begin(struct op_pause *pause, xencall_handle *xen, multicall_entry_t *more,
		    size_t count);
/* Whether the domain stood still from the beginning until now. */
bool op_pause_end(struct op_pause *pause, xencall_handle *xen);

/* Takes from its owner a pause that was announced at or before @latest_ns. False if there is none.
 */
bool op_pause_seize(struct op_pause *pause, uint64_t latest_ns);
bool op_pause_is_seized(const struct op_pause *pause);

enum op_rescue {
	OP_RESCUE_NEEDLESS,
	OP_RESCUE_DONE,
	OP_RESCUE_FAILED, /* errno says why; it may be tried again */
};

/* Ends the pause, if it is seized. Only one process at a time may be the rescuer. */
enum op_rescue op_pause_rescue(struct op_pause *pause, xencall_handle *xen);
