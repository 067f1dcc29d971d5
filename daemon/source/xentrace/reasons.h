// SPDX-License-Identifier: GPL-3.0-or-later
/* Why a guest entered Xen: as a small number, and in words. */
#pragma once

#include <stdint.h>

#include "libutil/cleanup.h"

enum op_reason_family {
	OP_REASON_INTEL,     /* the basic exit reason */
	OP_REASON_AMD,	     /* the exit code */
	OP_REASON_HYPERCALL, /* its number */
	OP_REASON_EXCEPTION, /* its vector; Xen has passed it on to a PV guest */
	OP_REASON_EMULATION, /* enum op_emulation */
};

/* What Xen does in a PV guest's place. */
enum op_emulation {
	OP_EMULATED_PRIVILEGED,
	OP_EMULATED_CPUID,
	OP_EMULATED_PAGE_TABLE_WRITE,
	OP_EMULATED_SHADOW_FAULT,
	OP_EMULATED_DESCRIPTOR_FAULT,
};

#define OP_REASON_NUMBER_BITS 12
#define OP_LAST_REASON_NUMBER ((1u << OP_REASON_NUMBER_BITS) - 1)

static inline uint16_t op_reason(enum op_reason_family family, uint32_t number)
{
	return family << OP_REASON_NUMBER_BITS | OP_MIN(number, OP_LAST_REASON_NUMBER);
}

/* A guest chooses @number, so all that mean nothing to Xen are one reason. */
uint16_t op_hypercall_reason(uint32_t number);

struct op_reason_text {
	char words[48];
};

struct op_reason_text op_reason_text(uint16_t reason);

/* The first two bytes of the one instruction that exits for @reason, low byte first; or 0. */
uint16_t op_reason_opcode(uint16_t reason);
