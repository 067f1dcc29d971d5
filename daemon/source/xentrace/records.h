// SPDX-License-Identifier: GPL-3.0-or-later
/* The records of Xen's trace buffers, as every release from 4.13 on writes them on x86. */
#pragma once

#include "daemon/source/xentrace/reasons.h"
#include "libutil/cursor.h"

#define OP_MAX_TRACE_RECORD_SIZE 40

/* A vCPU is its domain's id and its own number, in one word. */
#define OP_VCPU_ID(domain, number) ((uint32_t)(domain) << 16 | (number))
#define OP_VCPU_DOMAIN(id) ((id) >> 16)
#define OP_VCPU_NUMBER(id) ((id)&0xffff)

/* It runs on a physical CPU that has nothing to do. Its vCPUs have the numbers of those. */
#define OP_IDLE_DOMAIN 0x7fff

enum op_run_state {
	OP_RUNNING = 0,
	OP_RUNNABLE = 1,
	OP_BLOCKED = 2,
	OP_OFFLINE = 3, /* paused, switched off, or held back by a cap */
};

enum op_trace_kind {
	OP_TRACE_OTHER,
	/* These name no vCPU: they are of the one that runs on the buffer's CPU. */
	OP_TRACE_EXIT,	    /* of an HVM or PVH guest: @reason, @address */
	OP_TRACE_HYPERCALL, /* the last exit is this one: @reason. It has no time */
	OP_TRACE_ENTRY,	    /* the guest runs again */
	OP_TRACE_PV_EXIT,   /* whose end is not traced: @reason, @address */
	/* These name a @vcpu. */
	OP_TRACE_STATE, /* it goes @from one state @to another */
	OP_TRACE_STAYS, /* it goes on running */
	OP_TRACE_LOSS,	/* it runs, and before this the buffer had no room for @nr_lost records */
};

struct op_trace_record {
	enum op_trace_kind kind;
	uint64_t tsc;	  /* the CPU's time-stamp counter; 0 if the record has no time */
	uint64_t address; /* in the guest's 64-bit code; 0 if that is not known */
	uint32_t vcpu, nr_lost;
	uint16_t reason;
	uint8_t from, to; /* enum op_run_state */
};

/*
 * Takes the next record from @bytes. False if it is cut short, or lacks what its kind must have.
 * Before Xen 4.19 the exits of both vendors had one number, so @is_amd must tell which this is.
 */
bool op_trace_read(struct op_cursor *bytes, bool is_amd, struct op_trace_record *ret);

/* The mask of events that makes Xen write the states of vCPUs, and @with_exits those too. */
uint32_t op_trace_mask(bool with_exits);
