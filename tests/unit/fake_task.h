// SPDX-License-Identifier: GPL-3.0-or-later
/* A task that runs on a made-up Linux guest's vCPU 1, whose stacks are built call by call. */
#pragma once

#include "daemon/x86/saved_registers.h"
#include "tests/unit/fake_code.h"

#define FAKE_USER_IP UINT64_C(0x401000)
#define FAKE_USER_SP UINT64_C(0x7ffc00000f00)
#define FAKE_USER_TEXT "on the user's stack"
#define FAKE_TASK_STACK UINT64_C(0xffffc90000010000)
#define FAKE_IRQ_STACK UINT64_C(0xffffc90000020000)

struct fake_task {
	struct fake_linux *fake;
	uint64_t address; /* of its struct task_struct */
	struct op_page_root root;
	uint64_t registers[OP_X86_NR_REGISTERS];
};

/* It is in user mode, and each register but ip and sp holds 100 more than its number. */
struct fake_task fake_task_new(struct fake_linux *fake);
struct op_vcpu_reading fake_task_reading(const struct fake_task *task);

void fake_push(struct fake_task *task, uint64_t word);
/* Calls the function at @callee, and returns the return address. */
uint64_t fake_task_call(struct fake_task *task, uint64_t callee);
/* The same for one of the kernel's, which then makes the frame that its rule describes. */
uint64_t fake_task_enter(struct fake_task *task, enum fake_function function);

/* Pushes an interrupt frame at @sp, and goes on in the kernel's @function. */
void fake_task_interrupt(struct fake_task *task, uint64_t sp, enum fake_function function);
/* Makes that frame a struct pt_regs, and clears the registers. */
void fake_task_save_registers(struct fake_task *task);
/* Both, as for a system call. */
void fake_task_enter_kernel(struct fake_task *task);
