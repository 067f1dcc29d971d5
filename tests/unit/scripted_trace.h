// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Trace buffers that are written as Xen writes them. This takes the place of
 * daemon/vmm/xen/trace.c, so a test that links it needs none of Xen's libraries. It needs no
 * cmocka.
 */
#pragma once

#include "daemon/source/xentrace/records.h"
#include "daemon/vmm/xen/trace.h"

#define MAX_TRACED_CPUS 256
#define TRACED_KHZ 2000000 /* two cycles to a nanosecond */

/* The numbers of events, by Xen's public/trace.h. */
enum {
	TRACED_LOSS = 0x1f001,
	TRACED_PADDING = 0x1f002,
	TRACED_STATE = 0x21001,
	TRACED_STAYS = 0x21002,
	TRACED_SCHEDULER = 0x22201,
	TRACED_ENTRY = 0x81001,
	TRACED_EXIT = 0x81102,
	TRACED_AMD_EXIT = 0x81103,
	TRACED_CPUID = 0x8200e,
	TRACED_HYPERCALL = 0x82012,
	TRACED_PV_HYPERCALL = 0x20100d,
};

struct scripted_trace {
	/* To be set before it is opened. */
	uint32_t nr_cpus;
	size_t buffer_size;
	bool is_amd, is_taken;
	bool caps_by_pausing; /* every domain */

	struct op_xen_trace *open;
	bool is_on;
	uint32_t mask;
	unsigned recoveries;
	uint32_t nr_lost[MAX_TRACED_CPUS], running[MAX_TRACED_CPUS];
};

extern struct scripted_trace traced; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

/* Puts a record in @to, with a time unless @tsc is 0, and returns its size. */
size_t encode_record(uint8_t to[static OP_MAX_TRACE_RECORD_SIZE], uint32_t event, uint64_t tsc,
		     const uint32_t *words, size_t count);

/* Writes it to the buffer of @cpu, or counts it for the next note of a loss. */
void trace_words(uint32_t cpu, uint32_t event, uint64_t tsc, const uint32_t *words, size_t count);

#define WORDS(...) \
	(const uint32_t[]){ __VA_ARGS__ }, OP_ARRAY_SIZE(((const uint32_t[]){ __VA_ARGS__ }))
#define HALVES(address) (uint32_t)(address), (uint32_t)((uint64_t)(address) >> 32)

static inline uint32_t state_event(enum op_run_state from, enum op_run_state to)
{
	return TRACED_STATE | from << 8 | to << 4;
}

/* The two positions at the start of the buffer of @cpu: read, and written. */
static inline uint32_t *positions_of(uint32_t cpu)
{
	return traced.open->buffers.items[cpu].memory;
}
