// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/xen/xen.h"

#include <errno.h>
#include <sys/mman.h>
#include <xenctrl.h>
#include <xenforeignmemory.h>

#include <xen/hvm/save.h>

#include "daemon/vmm/xen/domctl.h"
#include "daemon/vmm/xen/logger.h"
#include "daemon/vmm/xen/shim.h"

#define DOMAINS_PER_CALL 32 /* fits a page, which libxencall keeps for the next call */
#define FRAMES_PER_MAP 512

#define CR0_PROTECTED (1u << 0)
#define CR4_FIVE_LEVELS (1u << 12)
#define FLAGS_VM86 (1u << 17)

struct op_hypervisor {
	xc_interface *control;
	xenforeignmemory_handle *memory;
	struct op_domctls *batch;
};

static struct op_error *refused(const char *what)
{
	int errnum = errno;
	const char *remedy = "run as root, with the xen-privcmd module loaded";

	if (errnum == EACCES && !geteuid())
		remedy = "build domprof against the libraries of the Xen release that is running";
	return op_error_advise(op_error_from_errno(errnum, "cannot %s", what), "%s", remedy);
}

struct op_error *op_hypervisor_open(struct op_hypervisor **ret)
{
	op_cleanup(op_hypervisor_closep) struct op_hypervisor *hypervisor =
		calloc(1, sizeof(*hypervisor));

	OP_TRY_ALLOC(hypervisor);
	hypervisor->control = xc_interface_open(op_xen_silent_logger(), op_xen_silent_logger(), 0);
	if (hypervisor->control)
		hypervisor->memory = xenforeignmemory_open(op_xen_silent_logger(), 0);
	if (hypervisor->memory)
		hypervisor->batch = op_domctls_new(hypervisor->control);
	if (!hypervisor->batch)
		return refused("open Xen's control interface");
	*ret = op_steal(hypervisor);
	return NULL;
}

void op_hypervisor_close(struct op_hypervisor *hypervisor)
{
	if (!hypervisor)
		return;
	op_domctls_free(hypervisor->control, hypervisor->batch);
	if (hypervisor->memory)
		xenforeignmemory_close(hypervisor->memory);
	if (hypervisor->control)
		xc_interface_close(hypervisor->control);
	free(hypervisor);
}

static struct op_domain_state state_of(const xc_domaininfo_t *info)
{
	struct op_domain_state state = {
		.id = info->domain,
		.type = OP_DOMAIN_PV,
		.vcpus = info->max_vcpu_id + 1, /* "none" is all ones */
		.cpu_ns = info->cpu_time,
		.ended = info->flags & (XEN_DOMINF_dying | XEN_DOMINF_shutdown),
	};

	/* To Xen, PVH is HVM without the emulated PC. */
	if (info->flags & XEN_DOMINF_hvm_guest)
		state.type = info->arch_config.emulation_flags & XEN_X86_EMU_PIC ? OP_DOMAIN_HVM
										 : OP_DOMAIN_PVH;
	memcpy(state.uuid, info->handle, sizeof(state.uuid));
	return state;
}

struct op_error *op_hypervisor_domains(struct op_hypervisor *hypervisor, op_domain_states *states)
{
	xc_domaininfo_t infos[DOMAINS_PER_CALL];

	states->count = 0;
	for (uint32_t first = 0;; first = infos[DOMAINS_PER_CALL - 1].domain + 1) {
		int count =
			xc_domain_getinfolist(hypervisor->control, first, DOMAINS_PER_CALL, infos);

		if (count < 0)
			return refused("list Xen's domains");
		for (int i = 0; i < count; i++)
			OP_TRY_ALLOC(op_vec_push(states, state_of(&infos[i])));
		if (count < DOMAINS_PER_CALL)
			return NULL;
	}
}

static int compare_id(const void *id, const void *state)
{
	return OP_COMPARE(*(const uint32_t *)id, ((const struct op_domain_state *)state)->id);
}

const struct op_domain_state *op_domain_states_find(const op_domain_states *states, uint32_t id)
{
	return states->count ? bsearch(&id, states->items, states->count, sizeof(*states->items),
				       compare_id)
			     : NULL;
}

struct op_guest_ref op_hypervisor_guest(struct op_hypervisor *hypervisor,
					const struct op_domain_state *state)
{
	unsigned width = 8;

	if (state->type == OP_DOMAIN_PV)
		xc_domain_get_guest_width(hypervisor->control, state->id, &width);
	return (struct op_guest_ref){ hypervisor, state->id, state->type, width == 4 };
}

static void query_batch(struct op_hypervisor *hypervisor, struct op_vcpu_query *queries,
			size_t count)
{
	struct op_domctls *batch = hypervisor->batch;

	for (size_t i = 0; i < count; i++)
		op_domctls_prepare(batch, i, XEN_DOMCTL_getvcpuinfo, queries[i].domain)
			->u.getvcpuinfo.vcpu = queries[i].vcpu;
	op_domctls_run(hypervisor->control, batch, count);
	for (size_t i = 0; i < count; i++) {
		const struct xen_domctl_getvcpuinfo *info = &batch->requests[i].u.getvcpuinfo;

		queries[i].found = op_domctls_succeeded(batch, i);
		queries[i].state = (struct op_vcpu_state){ info->cpu_time, info->running,
							   info->blocked || !info->online };
	}
}

void op_vcpus_query(struct op_hypervisor *hypervisor, struct op_vcpu_query *queries, size_t count)
{
	for (size_t done = 0; done < count; done += OP_MAX_DOMCTLS)
		query_batch(hypervisor, queries + done, OP_MIN(count - done, OP_MAX_DOMCTLS));
}

static bool hvm_is_in_user_mode(const vcpu_guest_context_x86_64_t *context)
{
	return (context->ctrlreg[0] & CR0_PROTECTED) &&
	       ((context->user_regs.rflags & FLAGS_VM86) || (context->user_regs.cs & 3) == 3);
}

/* SYSCALL leaves its return address in rcx, and sched_op(SCHEDOP_block, NULL) has returned 0. */
static bool pv_has_yielded(const cpu_user_regs_x86_64_t *regs)
{
	return regs->rcx == regs->rip && regs->rdi == SCHEDOP_block && !regs->rsi && !regs->rax;
}

static struct op_vcpu_registers registers_of(const struct op_guest_ref *guest,
					     const vcpu_guest_context_any_t *any)
{
	if (guest->is_32_bit_pv)
		return (struct op_vcpu_registers){
			.mode = any->x32.flags & VGCF_in_kernel ? OP_MODE_KERNEL : OP_MODE_USER,
			.ip = any->x32.user_regs.eip,
		};

	const vcpu_guest_context_x86_64_t *context = &any->x64;
	bool is_pv = guest->type == OP_DOMAIN_PV;
	bool in_user = is_pv ? !(context->flags & VGCF_in_kernel) : hvm_is_in_user_mode(context);
	enum op_mode mode = in_user ? OP_MODE_USER : OP_MODE_KERNEL;

	return (struct op_vcpu_registers){
		.mode = is_pv ? mode : op_shim_mode(mode, context->user_regs.rip),
		.ip = context->user_regs.rip,
		.sp = context->user_regs.rsp,
		.bp = context->user_regs.rbp,
		.cr3 = context->ctrlreg[3],
		.five_levels = !is_pv && (context->ctrlreg[4] & CR4_FIVE_LEVELS),
		.yielded = is_pv && !in_user && pv_has_yielded(&context->user_regs),
	};
}

static void read_vcpu_batch(const struct op_guest_ref *guest, struct op_vcpu_reading *readings,
			    size_t count)
{
	struct op_domctls *batch = guest->hypervisor->batch;

	for (size_t i = 0; i < count; i++) {
		struct xen_domctl *request =
			op_domctls_prepare(batch, i, XEN_DOMCTL_getvcpucontext, guest->id);

		request->u.vcpucontext.vcpu = readings[i].vcpu;
		set_xen_guest_handle_raw(request->u.vcpucontext.ctxt, &batch->contexts[i].c);
	}
	op_domctls_run(guest->hypervisor->control, batch, count);
	for (size_t i = 0; i < count; i++) {
		readings[i].found = op_domctls_succeeded(batch, i);
		if (readings[i].found)
			readings[i].registers = registers_of(guest, &batch->contexts[i]);
	}
}

void op_vcpus_read(const struct op_guest_ref *guest, struct op_vcpu_reading *readings, size_t count)
{
	for (size_t done = 0; done < count; done += OP_MAX_CONTEXTS)
		read_vcpu_batch(guest, readings + done, OP_MIN(count - done, OP_MAX_CONTEXTS));
}

struct op_guest_entry op_guest_entry(const struct op_guest_ref *guest)
{
	struct op_guest_entry entry = { .pv = guest->type == OP_DOMAIN_PV };
	xc_interface *control = guest->hypervisor->control;
	vcpu_guest_context_any_t any;
	struct hvm_hw_cpu cpu;

	if (!entry.pv) {
		if (!xc_domain_hvm_getcontext_partial(control, guest->id, HVM_SAVE_CODE(CPU), 0,
						      &cpu, sizeof(cpu)))
			entry.address = cpu.msr_lstar;
	} else if (!guest->is_32_bit_pv && !xc_vcpu_getcontext(control, guest->id, 0, &any)) {
		entry.address = any.x64.syscall_callback_eip;
	}
	return entry;
}

/* A mapping would keep a destroyed guest's memory alive, so none is kept. */
static size_t read_batch(const struct op_guest_ref *guest, const uint64_t *frames, size_t count,
			 char *pages)
{
	xenforeignmemory_handle *memory = guest->hypervisor->memory;
	xen_pfn_t numbers[FRAMES_PER_MAP] = { 0 };
	int errors[FRAMES_PER_MAP];
	size_t readable = 0;

	for (size_t i = 0; i < count; i++)
		numbers[i] = frames[i];

	void *mapping = xenforeignmemory_map(memory, guest->id, PROT_READ, count, numbers, errors);

	if (!mapping)
		return 0;
	while (readable < count && !errors[readable])
		readable++;
	memcpy(pages, mapping, readable * OP_GUEST_PAGE_SIZE);
	xenforeignmemory_unmap(memory, mapping, count);
	return readable;
}

static size_t read_frames(void *guest, const uint64_t *frames, size_t count, void *pages)
{
	size_t done = 0;

	while (done < count) {
		size_t batch = OP_MIN(count - done, FRAMES_PER_MAP);
		size_t got = read_batch(guest, frames + done, batch,
					(char *)pages + done * OP_GUEST_PAGE_SIZE);

		done += got;
		if (got < batch)
			break;
	}
	return done;
}

struct op_guest_space op_guest_space(const struct op_guest_ref *guest,
				     const struct op_vcpu_registers *registers)
{
	return (struct op_guest_space){
		.frames = { read_frames, (void *)guest },
		.cr3 = registers->cr3,
		.five_levels = registers->five_levels,
		.pv = guest->type == OP_DOMAIN_PV,
	};
}
