// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/xen/pause.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>

#include "daemon/vmm/vmm.h"

/* The states that are no time. */
#define NO_PAUSE 0
#define SEIZED UINT64_MAX

#define SPOILED_VERSION UINT32_MAX
#define MAX_TRIES 100

/* The places in the calls of struct op_pause. */
enum {
	PAUSE,
	DESCRIBE,
	MORE
};

_Static_assert(sizeof(struct op_pause) <= XC_PAGE_SIZE, "one write makes all of it present");

static long result_of(const multicall_entry_t *call)
{
	return (long)*(const volatile xen_ulong_t *)&call->result;
}

/* Each process has the page at its own address. The result stays, as a rescuer may be reading it.
 */
static void aim(multicall_entry_t *call, struct xen_domctl *request)
{
	call->op = __HYPERVISOR_domctl;
	call->args[0] = (uintptr_t)request;
}

/*
 * Xen cannot wait for a page, so this fails with EFAULT while Linux is moving ours. An entry that
 * then has no result may have been made or not.
 */
static bool make(xencall_handle *xen, multicall_entry_t *calls, size_t count)
{
	return !xencall2(xen, __HYPERVISOR_multicall, (uintptr_t)calls, count);
}

/* NULL, with errno set, on failure; ESRCH means that the domain is gone. */
static const xc_domaininfo_t *describe(struct op_pause_ending *ending, xencall_handle *xen,
				       uint32_t domain)
{
	for (int tries = 0; tries < MAX_TRIES; tries++) {
		ending->description = op_domctl_of(XEN_DOMCTL_getdomaininfo, domain);
		aim(&ending->describe, &ending->description);
		if (make(xen, &ending->describe, 1))
			errno = (int)-result_of(&ending->describe);
		/* Up to Xen 4.17, the next domain stands in for one that is gone. */
		if (!errno && ending->description.u.getdomaininfo.domain != domain)
			errno = ESRCH;
		if (errno != EFAULT)
			break;
	}
	return errno ? NULL : &ending->description.u.getdomaininfo;
}

bool op_pause_init(struct op_pause *pause, xencall_handle *xen)
{
	return !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0) &&
	       describe(&pause->by_owner, xen, OP_HOST_DOMAIN);
}

bool op_pause_announce(struct op_pause *pause, uint32_t domain, uint64_t now_ns)
{
	if (pause->state != NO_PAUSE)
		return false;
	pause->domain = domain;
	pause->request = op_domctl_of(XEN_DOMCTL_pausedomain, domain);
	pause->description = op_domctl_of(XEN_DOMCTL_getdomaininfo, domain);
	pause->by_owner.request = op_domctl_of(XEN_DOMCTL_unpausedomain, domain);
	pause->by_rescuer.request = pause->by_owner.request;
	pause->calls[PAUSE].result = pause->calls[DESCRIBE].result = OP_CALL_NOT_MADE;
	pause->by_owner.unpause.result = pause->by_rescuer.unpause.result = OP_CALL_NOT_MADE;
	pause->state = now_ns;
	return true;
}

bool op_pause_begin(struct op_pause *pause, xencall_handle *xen, multicall_entry_t *more,
		    size_t count)
{
	multicall_entry_t *calls = pause->calls;

	aim(&calls[PAUSE], &pause->request);
	aim(&calls[DESCRIBE], &pause->description);
	memcpy(&calls[MORE], more, count * sizeof(*more));
	if (make(xen, calls, MORE + count)) {
		memcpy(more, &calls[MORE], count * sizeof(*more));
		return !result_of(&calls[PAUSE]);
	}
	/* If the result is lost, a guest that was just running and is paused now is paused by us.
	 */
	if (errno == EFAULT && result_of(&calls[PAUSE]) > 0) {
		const xc_domaininfo_t *now = describe(&pause->by_owner, xen, pause->domain);

		if (now && (now->flags & XEN_DOMINF_paused))
			calls[PAUSE].result = 0;
	}
	return false;
}

/* Xen says EINVAL if another has unpaused the domain for us, and ESRCH if it is gone. */
static bool has_ended(const struct op_pause_ending *ending)
{
	long result = result_of(&ending->unpause);

	return !result || result == -EINVAL || result == -ESRCH;
}

static bool is_unpause_due(const struct op_pause *pause)
{
	return !result_of(&pause->calls[PAUSE]) && !has_ended(&pause->by_owner) &&
	       !has_ended(&pause->by_rescuer);
}

/* If the domain has run since, or another has its id, a pause that it has @now is not ours. */
static bool still_stands(const struct op_pause *pause, const xc_domaininfo_t *now)
{
	const xc_domaininfo_t *then = &pause->description.u.getdomaininfo;

	if (!(now->flags & XEN_DOMINF_paused))
		return false;
	return result_of(&pause->calls[DESCRIBE]) ||
	       (now->cpu_time == then->cpu_time &&
		!memcmp(now->handle, then->handle, sizeof(now->handle)));
}

static bool unpause(struct op_pause_ending *ending, xencall_handle *xen)
{
	aim(&ending->unpause, &ending->request);
	if (make(xen, &ending->unpause, 1))
		errno = (int)-result_of(&ending->unpause);
	return has_ended(ending);
}

static enum op_rescue unpause_if_ours(struct op_pause *pause, struct op_pause_ending *ending,
				      xencall_handle *xen)
{
	for (int tries = 0; tries < MAX_TRIES; tries++) {
		const xc_domaininfo_t *now = describe(ending, xen, pause->domain);

		if (!now)
			return errno == ESRCH ? OP_RESCUE_NEEDLESS : OP_RESCUE_FAILED;
		if (!still_stands(pause, now))
			return OP_RESCUE_NEEDLESS;
		if (unpause(ending, xen))
			return OP_RESCUE_DONE;
		if (errno != EFAULT)
			break;
	}
	return OP_RESCUE_FAILED;
}

bool op_pause_end(struct op_pause *pause, xencall_handle *xen)
{
	uint64_t began_ns = pause->state;

	if (began_ns == NO_PAUSE || began_ns == SEIZED)
		return false;
	/* What fails here stays announced, for a rescuer. */
	if (is_unpause_due(pause) && !unpause(&pause->by_owner, xen) &&
	    unpause_if_ours(pause, &pause->by_owner, xen) == OP_RESCUE_FAILED)
		return false;
	return atomic_compare_exchange_strong(&pause->state, &began_ns, NO_PAUSE) &&
	       !result_of(&pause->by_owner.unpause);
}

bool op_pause_seize(struct op_pause *pause, uint64_t latest_ns)
{
	uint64_t began_ns = pause->state;

	return began_ns != NO_PAUSE && began_ns <= latest_ns &&
	       atomic_compare_exchange_strong(&pause->state, &began_ns, SEIZED);
}

bool op_pause_is_seized(const struct op_pause *pause)
{
	return pause->state == SEIZED;
}

/*
 * Afterwards the owner's results are final. The barrier interrupts each CPU that runs the owner,
 * and a CPU takes an interrupt only between the entries of a multicall.
 */
static bool disarm_owner(struct op_pause *pause)
{
	pause->request.interface_version = SPOILED_VERSION;
	pause->by_owner.request.interface_version = SPOILED_VERSION;
	return !syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0);
}

enum op_rescue op_pause_rescue(struct op_pause *pause, xencall_handle *xen)
{
	enum op_rescue outcome = OP_RESCUE_NEEDLESS;

	if (!op_pause_is_seized(pause))
		return OP_RESCUE_NEEDLESS;
	if (!disarm_owner(pause))
		return OP_RESCUE_FAILED;
	if (is_unpause_due(pause))
		outcome = unpause_if_ours(pause, &pause->by_rescuer, xen);
	if (outcome != OP_RESCUE_FAILED)
		pause->state = NO_PAUSE;
	return outcome;
}
