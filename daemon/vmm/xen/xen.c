// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/xen/xen.h"

#include <errno.h>
#include <xenctrl.h>

#include <xen/hvm/save.h>

#include "daemon/vmm/xen/domctl.h"
#include "daemon/vmm/xen/holds.h"
#include "daemon/vmm/xen/logger.h"
#include "daemon/vmm/xen/memory.h"
#include "daemon/vmm/xen/pause_file.h"
#include "daemon/vmm/xen/registers.h"
#include "daemon/vmm/xen/shim.h"
#include "daemon/vmm/xen/toolstack.h"
#include "libop/control/marks.h"

#define DOMAINS_PER_CALL 32 /* fits a page, which libxencall keeps for the next call */

struct xen {
	struct op_vmm vmm;
	xc_interface *control;
	struct op_xen_memory *memory;
	struct op_domctls *batch;
	struct op_holds *holds; /* NULL until they are prepared */
};

static struct xen *xen_of(struct op_vmm *vmm)
{
	return (struct xen *)vmm;
}

static struct op_error *refused(const char *what)
{
	int errnum = errno;
	const char *remedy = "run as root, with the xen-privcmd module loaded";

	if (errnum == EACCES && !geteuid())
		remedy = "build domprof against the libraries of the Xen release that is running";
	return op_error_advise(op_error_from_errno(errnum, "cannot %s", what), "%s", remedy);
}

static struct op_domain_state state_of(const xc_domaininfo_t *info)
{
	struct op_domain_state state = {
		.id = info->domain,
		.type = OP_DOMAIN_PV,
		.vcpus = info->max_vcpu_id + 1, /* "none" is all ones */
		.cpu_ns = info->cpu_time,
		.ended = info->flags & (XEN_DOMINF_dying | XEN_DOMINF_shutdown),
		.pages = info->tot_pages,
	};

	/* To Xen, PVH is HVM without the emulated PC. */
	if (info->flags & XEN_DOMINF_hvm_guest)
		state.type = info->arch_config.emulation_flags & XEN_X86_EMU_PIC ? OP_DOMAIN_HVM
										 : OP_DOMAIN_PVH;
	memcpy(state.uuid, info->handle, sizeof(state.uuid));
	return state;
}

static struct op_error *list_domains(struct op_vmm *vmm, op_domain_states *states)
{
	xc_domaininfo_t infos[DOMAINS_PER_CALL];

	states->count = 0;
	for (uint32_t first = 0;; first = infos[DOMAINS_PER_CALL - 1].domain + 1) {
		int count =
			xc_domain_getinfolist(xen_of(vmm)->control, first, DOMAINS_PER_CALL, infos);

		if (count < 0)
			return refused("list Xen's domains");
		for (int i = 0; i < count; i++)
			OP_TRY_ALLOC(op_vec_push(states, state_of(&infos[i])));
		if (count < DOMAINS_PER_CALL)
			return NULL;
	}
}

static bool is_32_bit_only(struct op_vmm *vmm, const struct op_domain_state *state)
{
	unsigned width = 8;

	if (state->type == OP_DOMAIN_PV)
		xc_domain_get_guest_width(xen_of(vmm)->control, state->id, &width);
	return width == 4;
}

static void query_batch(struct xen *xen, struct op_vcpu_query *queries, size_t count)
{
	struct op_domctls *batch = xen->batch;

	for (size_t i = 0; i < count; i++)
		op_domctls_prepare(batch, i, XEN_DOMCTL_getvcpuinfo, queries[i].domain)
			->u.getvcpuinfo.vcpu = queries[i].vcpu;
	op_domctls_run(xen->control, batch, count);
	for (size_t i = 0; i < count; i++) {
		const struct xen_domctl_getvcpuinfo *info = &batch->requests[i].u.getvcpuinfo;

		queries[i].found = op_domctls_succeeded(batch, i);
		queries[i].state = (struct op_vcpu_state){ info->cpu_time, info->running,
							   info->blocked || !info->online };
	}
}

static void query_vcpus(struct op_vmm *vmm, struct op_vcpu_query *queries, size_t count)
{
	for (size_t done = 0; done < count; done += OP_MAX_DOMCTLS)
		query_batch(xen_of(vmm), queries + done, OP_MIN(count - done, OP_MAX_DOMCTLS));
}

static void ask_registers(const struct op_guest_ref *guest, const struct op_vcpu_reading *readings,
			  size_t count)
{
	struct op_domctls *batch = xen_of(guest->vmm)->batch;

	for (size_t i = 0; i < count; i++) {
		struct xen_domctl *request =
			op_domctls_prepare(batch, i, XEN_DOMCTL_getvcpucontext, guest->id);

		request->u.vcpucontext.vcpu = readings[i].vcpu;
		set_xen_guest_handle_raw(request->u.vcpucontext.ctxt, &batch->contexts[i].c);
	}
}

static void take_registers(const struct op_guest_ref *guest, struct op_vcpu_reading *readings,
			   size_t count)
{
	const struct op_domctls *batch = xen_of(guest->vmm)->batch;

	for (size_t i = 0; i < count; i++) {
		readings[i].found = op_domctls_succeeded(batch, i);
		if (readings[i].found)
			readings[i].registers = op_xen_registers_of(guest, &batch->contexts[i]);
	}
}

static void read_vcpus(const struct op_guest_ref *guest, struct op_vcpu_reading *readings,
		       size_t count)
{
	struct xen *xen = xen_of(guest->vmm);

	for (size_t done = 0; done < count; done += OP_MAX_CONTEXTS) {
		size_t some = OP_MIN(count - done, OP_MAX_CONTEXTS);

		ask_registers(guest, readings + done, some);
		op_domctls_run(xen->control, xen->batch, some);
		take_registers(guest, readings + done, some);
	}
}

static struct op_error *prepare_holds(struct op_vmm *vmm)
{
	struct xen *xen = xen_of(vmm);

	if (xen->holds)
		return NULL;
	return op_holds_open(xc_interface_xcall_handle(xen->control), OP_MARK_PAUSE_PREFIX,
			     &xen->holds);
}

static bool hold(const struct op_guest_ref *guest, struct op_vcpu_reading *readings, size_t count)
{
	struct xen *xen = xen_of(guest->vmm);
	size_t first = OP_MIN(count, OP_MAX_CONTEXTS);

	ask_registers(guest, readings, first);
	if (!xen->holds || !op_holds_begin(xen->holds, guest->id, xen->batch->calls, first))
		return false;
	take_registers(guest, readings, first);
	read_vcpus(guest, readings + first, count - first);
	return true;
}

static bool release(const struct op_guest_ref *guest)
{
	return op_holds_end(xen_of(guest->vmm)->holds);
}

struct op_error *op_xen_undo_holds(const struct op_notifier *notifier)
{
	return op_pause_files_settle(OP_MARK_PAUSE_PREFIX, notifier);
}

static struct op_guest_entry read_pv_entry(const struct op_guest_ref *guest)
{
	/* The second is the name up to Linux 5.18. */
	static const char *const names[] = { "xen_entry_SYSCALL_64", "xen_syscall_target", NULL };
	struct op_guest_entry entry = { .names = names };
	vcpu_guest_context_any_t any;

	if (!guest->is_32_bit_only &&
	    !xc_vcpu_getcontext(xen_of(guest->vmm)->control, guest->id, 0, &any))
		entry.address = any.x64.syscall_callback_eip;
	return entry;
}

static struct op_guest_entry read_entry(const struct op_guest_ref *guest)
{
	struct op_guest_entry entry = { 0 };
	struct hvm_hw_cpu cpu;

	if (guest->type == OP_DOMAIN_PV)
		return read_pv_entry(guest);
	if (!xc_domain_hvm_getcontext_partial(xen_of(guest->vmm)->control, guest->id,
					      HVM_SAVE_CODE(CPU), 0, &cpu, sizeof(cpu)))
		entry.address = cpu.msr_lstar;
	if (guest->type == OP_DOMAIN_PVH && op_is_shim_address(entry.address))
		entry.shim_advice = "it runs under the PV shim, which hides where its kernel is; "
				    "boot it as a PVH or plain PV guest for names";
	return entry;
}

static size_t read_pages(const struct op_guest_ref *guest, const uint64_t *frames, size_t count,
			 void *pages)
{
	return op_xen_memory_read(xen_of(guest->vmm)->memory, guest->id, frames, count, pages);
}

static const void *map_pages(const struct op_guest_ref *guest, const uint64_t *frames, size_t count,
			     bool *ret_readable)
{
	return op_xen_memory_map(xen_of(guest->vmm)->memory, guest->id, frames, count,
				 ret_readable);
}

static void unmap_pages(const struct op_guest_ref *guest, const void *pages, size_t count)
{
	op_xen_memory_unmap(xen_of(guest->vmm)->memory, pages, count);
}

/* Only a PV guest's page tables hold the machine's own frame numbers. */
static bool physical_frame(const struct op_guest_ref *guest, uint64_t frame, uint64_t *ret)
{
	if (guest->type == OP_DOMAIN_PV)
		return op_xen_memory_physical_frame(xen_of(guest->vmm)->memory, frame, ret);
	*ret = frame;
	return true;
}

static void disconnect(struct op_vmm *vmm)
{
	struct xen *xen = xen_of(vmm);

	op_holds_close(xen->holds);
	op_domctls_free(xen->control, xen->batch);
	op_xen_memory_close(xen->memory);
	if (xen->control)
		xc_interface_close(xen->control);
	free(xen);
}

static const struct op_vmm_ops xen_ops = {
	.connect = op_xen_connect,
	.close = disconnect,
	.list_domains = list_domains,
	.is_32_bit_only = is_32_bit_only,
	.query_vcpus = query_vcpus,
	.read_vcpus = read_vcpus,
	.read_entry = read_entry,
	.read_pages = read_pages,
	.map_pages = map_pages,
	.unmap_pages = unmap_pages,
	.physical_frame = physical_frame,
	.prepare_holds = prepare_holds,
	.hold = hold,
	.release = release,
	.read_facts = op_toolstack_read,
	.slow_facts_warning = "xenstore took seconds to name a new guest, which is not followed "
			      "until it does; check that xenstored runs, and takes connections",
};

struct op_error *op_xen_connect(struct op_vmm **ret)
{
	struct xen *xen = calloc(1, sizeof(*xen));

	OP_TRY_ALLOC(xen);
	xen->vmm.ops = &xen_ops;

	op_cleanup(op_vmm_closep) struct op_vmm *vmm = &xen->vmm;

	xen->control = xc_interface_open(op_xen_silent_logger(), op_xen_silent_logger(), 0);
	if (xen->control)
		xen->memory = op_xen_memory_open(xen->control);
	if (xen->memory)
		xen->batch = op_domctls_new(xen->control);
	if (!xen->batch)
		return refused("open Xen's control interface");
	*ret = op_steal(vmm);
	return NULL;
}
