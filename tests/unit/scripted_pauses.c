// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/scripted_pauses.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "daemon/vmm/vmm.h"

#define HANG_SECONDS 300

struct scripted_xen *xen; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

xencall_handle *xencall_open(struct xentoollog_logger *logger, unsigned flags)
{
	(void)logger, (void)flags;
	return (xencall_handle *)xen;
}

int xencall_close(xencall_handle *xcall)
{
	(void)xcall;
	return 0;
}

int xencall_fd(xencall_handle *xcall)
{
	(void)xcall;
	return -1;
}

static long unpause(void)
{
	if (!xen->pauses) {
		xen->stray_unpauses++;
		return -EINVAL;
	}
	if (!--xen->pauses)
		xen->cpu_ns++;
	return 0;
}

static long domctl(struct xen_domctl *request)
{
	if (request->interface_version != XEN_DOMCTL_INTERFACE_VERSION)
		return -EACCES;
	if (request->domain != OP_HOST_DOMAIN && (request->domain != GUEST || xen->is_gone))
		return -ESRCH;
	switch (request->cmd) {
	case XEN_DOMCTL_pausedomain:
		xen->pauses++;
		return 0;
	case XEN_DOMCTL_unpausedomain:
		return unpause();
	case XEN_DOMCTL_getdomaininfo:
		request->u.getdomaininfo = (xc_domaininfo_t){
			.domain = request->domain,
			.flags = xen->pauses ? XEN_DOMINF_paused : 0,
			.cpu_time = xen->cpu_ns,
			.handle = { xen->uuid },
		};
		return 0;
	default:
		return -ENOSYS;
	}
}

static struct xen_domctl *request_of(const multicall_entry_t *call)
{
	return (struct xen_domctl *)call->args[0];
}

static bool faults(uint32_t *at, const multicall_entry_t *call)
{
	if (*at != request_of(call)->cmd)
		return false;
	*at = 0;
	errno = EFAULT;
	return true;
}

static bool make_entry(multicall_entry_t *call)
{
	if (faults(&xen->faults_before, call))
		return false;

	long result = domctl(request_of(call));

	if (faults(&xen->faults_after, call))
		return false;
	call->result = result;
	return true;
}

static void raise_at_unpause(int *pending, const multicall_entry_t *call)
{
	int number = *pending;

	if (!number || request_of(call)->cmd != XEN_DOMCTL_unpausedomain)
		return;
	*pending = 0;
	raise(number);
}

int xencall2(xencall_handle *xcall, unsigned op, uint64_t arg1, uint64_t arg2)
{
	multicall_entry_t *calls = (multicall_entry_t *)arg1;
	bool made = true;

	(void)xcall;
	if (op != __HYPERVISOR_multicall || xen->refuses_multicalls) {
		errno = EPERM;
		return -1;
	}
	raise_at_unpause(&xen->signal_before, calls);
	xen->in_multicall = true;
	for (size_t i = 0; made && i < arg2; i++) {
		xen->in_entry = true;
		made = make_entry(&calls[i]);
		xen->in_entry = false;
	}
	xen->in_multicall = false;
	raise_at_unpause(&xen->signal_after, calls);
	return made ? 0 : -1;
}

int pauses_begin(void **state)
{
	alarm(HANG_SECONDS);
	xen = mmap(NULL, sizeof(*xen), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (xen == MAP_FAILED || prctl(PR_SET_CHILD_SUBREAPER, 1) || enter_scratch(state))
		return -1;
	snprintf(xen->prefix, sizeof(xen->prefix), "%s/pause.", (const char *)*state);
	return 0;
}

int pauses_end(void **state)
{
	munmap(xen, sizeof(*xen));
	return remove_scratch(state);
}
