// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/xen/hypervisor.h"

#include <errno.h>
#include <sys/mman.h>
#include <xenctrl.h>
#include <xenforeignmemory.h>

#include <xen/hvm/save.h>

#include "daemon/xen/logger.h"

#define DOMAINS_PER_CALL 32 /* fits a page, which libxencall keeps for the next call */
#define FRAMES_PER_MAP 512

#define CR0_PROTECTED (1u << 0)
#define CR4_FIVE_LEVELS (1u << 12)
#define FLAGS_VM86 (1u << 17)

struct op_hypervisor {
	xc_interface *control;
	xenforeignmemory_handle *memory;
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
	if (!hypervisor->memory)
		return refused("open Xen's control interface");
	*ret = op_steal(hypervisor);
	return NULL;
}

void op_hypervisor_close(struct op_hypervisor *hypervisor)
{
	if (!hypervisor)
		return;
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

bool op_vcpu_state(const struct op_guest_ref *guest, uint32_t vcpu, struct op_vcpu_state *ret)
{
	xc_vcpuinfo_t info;

	if (xc_vcpu_getinfo(guest->hypervisor->control, guest->id, vcpu, &info))
		return false;
	*ret = (struct op_vcpu_state){ info.cpu_time, info.running, info.blocked || !info.online };
	return true;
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

bool op_vcpu_registers(const struct op_guest_ref *guest, uint32_t vcpu,
		       struct op_vcpu_registers *ret)
{
	vcpu_guest_context_any_t any;

	if (xc_vcpu_getcontext(guest->hypervisor->control, guest->id, vcpu, &any))
		return false;
	if (guest->is_32_bit_pv) {
		*ret = (struct op_vcpu_registers){
			.mode = any.x32.flags & VGCF_in_kernel ? OP_MODE_KERNEL : OP_MODE_USER,
			.ip = any.x32.user_regs.eip,
		};
		return true;
	}

	bool is_pv = guest->type == OP_DOMAIN_PV;
	bool in_user = is_pv ? !(any.x64.flags & VGCF_in_kernel) : hvm_is_in_user_mode(&any.x64);

	*ret = (struct op_vcpu_registers){
		.mode = in_user ? OP_MODE_USER : OP_MODE_KERNEL,
		.ip = any.x64.user_regs.rip,
		.sp = any.x64.user_regs.rsp,
		.bp = any.x64.user_regs.rbp,
		.cr3 = any.x64.ctrlreg[3],
		.five_levels = !is_pv && (any.x64.ctrlreg[4] & CR4_FIVE_LEVELS),
		.yielded = is_pv && !in_user && pv_has_yielded(&any.x64.user_regs),
	};
	return true;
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
