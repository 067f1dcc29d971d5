// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/xen/registers.h"

#include "daemon/vmm/xen/shim.h"

#define CR0_PROTECTED (1u << 0)
#define CR4_FIVE_LEVELS (1u << 12)
#define FLAGS_VM86 (1u << 17)

/* The code segments of 64-bit programs: Linux's, and the one that Xen lends to PV guests. */
#define LINUX_USER_CS64 0x33
#define XEN_USER_CS64 0xe033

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

/*
 * Xen gives the selector of the code segment, but not its width. Only 64-bit code runs above 4 GB,
 * as every 64-bit kernel does. Below, go by the selector, as Linux itself does.
 */
static bool runs_64_bit_code(const cpu_user_regs_x86_64_t *regs)
{
	return regs->rip > UINT32_MAX || regs->cs == LINUX_USER_CS64 || regs->cs == XEN_USER_CS64;
}

static void take_general(const cpu_user_regs_x86_64_t *regs, struct op_vcpu_registers *registers)
{
	const uint64_t in_perfs_order[OP_X86_NR_REGISTERS] = {
		regs->rax, regs->rbx, regs->rcx, regs->rdx, regs->rsi, regs->rdi,
		regs->rbp, regs->rsp, regs->rip, regs->r8,  regs->r9,  regs->r10,
		regs->r11, regs->r12, regs->r13, regs->r14, regs->r15,
	};

	op_x86_registers_from_perf(true, OP_X86_PERF_REGISTERS, in_perfs_order, registers->general);
}

static struct op_vcpu_registers registers_of_32_bit_pv(const vcpu_guest_context_x86_32_t *context)
{
	return (struct op_vcpu_registers){
		.mode = context->flags & VGCF_in_kernel ? OP_MODE_KERNEL : OP_MODE_USER,
		.ip = context->user_regs.eip,
	};
}

struct op_vcpu_registers op_xen_registers_of(const struct op_guest_ref *guest,
					     const vcpu_guest_context_any_t *any)
{
	if (guest->is_32_bit_only)
		return registers_of_32_bit_pv(&any->x32);

	const vcpu_guest_context_x86_64_t *context = &any->x64;
	const cpu_user_regs_x86_64_t *regs = &context->user_regs;
	bool is_pv = guest->type == OP_DOMAIN_PV;
	bool in_user = is_pv ? !(context->flags & VGCF_in_kernel) : hvm_is_in_user_mode(context);
	enum op_mode mode = in_user ? OP_MODE_USER : OP_MODE_KERNEL;
	struct op_vcpu_registers registers = {
		.mode = is_pv ? mode : op_shim_mode(mode, regs->rip),
		.ip = regs->rip,
		.sp = regs->rsp,
		.bp = regs->rbp,
		.fs_base = context->fs_base,
		.is_64_bit = runs_64_bit_code(regs),
		.page_root = {
			.cr3 = context->ctrlreg[3],
			.five_levels = !is_pv && (context->ctrlreg[4] & CR4_FIVE_LEVELS),
			.is_kernels = is_pv, /* Xen keeps a PV guest's user table apart */
		},
		.yielded = is_pv && !in_user && pv_has_yielded(regs),
		.at_shim_address = op_is_shim_address(regs->rip),
	};

	take_general(regs, &registers);
	return registers;
}
