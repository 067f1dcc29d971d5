// SPDX-License-Identifier: GPL-3.0-or-later
/* Copies the stacks of one vCPU. Its guest is held meanwhile, so this does as little as it can. */
#pragma once

#include "daemon/inspect/linux_guest/memory/view.h"
#include "daemon/x86/saved_registers.h"
#include "libutil/buffer.h"

enum op_stack_kind {
	OP_STACK_SIDE, /* that of an interrupt, an exception or the entry code */
	OP_STACK_TASK,
	OP_STACK_USER,
	OP_STACK_USER_FAR, /* as in struct op_user_state */
	OP_NR_STACK_KINDS
};

struct op_stack_copy {
	uint32_t vcpu;
	uint64_t ip, sp;	 /* that it had then */
	uint64_t task_registers; /* as in struct op_orc_kernel */
	bool has_users_memory;	 /* its page tables were those of the task */
	struct op_stack_piece {
		uint64_t address;
		size_t offset, size; /* in the buffer */
	} pieces[OP_NR_STACK_KINDS];
};

/* Appends the stacks to @bytes, which fails when out of memory. */
struct op_stack_copy op_stack_copy_take(const struct op_linux_view *view,
					const struct op_vcpu_reading *reading,
					struct op_buffer *bytes);

/* What was copied of one stack from @address on. */
struct op_cursor op_stack_copy_at(const struct op_stack_copy *copy, const struct op_buffer *bytes,
				  enum op_stack_kind kind, uint64_t address);
