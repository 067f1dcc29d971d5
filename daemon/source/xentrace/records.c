// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A record is 32-bit words: a header, two of time if the header's top bit is set, and up to seven
 * of its own. An event's number is its class, its subclass, and its number within those.
 */
#include "daemon/source/xentrace/records.h"

#define EVENT_BITS 28
#define HAS_TIME (UINT32_C(1) << 31)
#define HYPERCALL_NUMBER_MASK 0xfffff
#define PAGE_FAULT_VECTOR 14

/* Classes with their subclasses. */
enum {
	GENERAL = 0x1f000,
	RUN_STATES = 0x21000,
	HVM_TRANSITIONS = 0x81000,
	HVM_HANDLERS = 0x82000,
	PV_ENTRIES = 0x201000,
};

/* Flags among the numbers. A change of state has both states there instead. */
enum {
	WIDE = 0x100,	/* the guest is a 64-bit one */
	NESTED = 0x400, /* it is a guest's guest that runs; only AMD's records say so */
	STATES = 0x330,
};

enum {
	LOST_RECORDS = GENERAL + 1,
	STATE_CHANGE = RUN_STATES + 1,
	CONTINUES = RUN_STATES + 2,
	HVM_ENTRY = HVM_TRANSITIONS + 1,
	HVM_EXIT = HVM_TRANSITIONS + 2,
	AMD_EXIT = HVM_TRANSITIONS + 3, /* from Xen 4.19 on */
	HVM_HYPERCALL = HVM_HANDLERS + 0x12,
	PV_TRAP = PV_ENTRIES + 3,
	PV_PAGE_FAULT = PV_ENTRIES + 4,
	PV_CPUID = PV_ENTRIES + 5,
	PV_PRIVILEGED = PV_ENTRIES + 6,
	PV_SHADOW_FAULT = PV_ENTRIES + 9,
	PV_DESCRIPTOR_FAULT = PV_ENTRIES + 10,
	PV_PAGE_TABLE_WRITE = PV_ENTRIES + 11,
	PV_NARROW_PAGE_TABLE_WRITE = PV_ENTRIES + 12,
	PV_HYPERCALL = PV_ENTRIES + 13,
};

/* Xen takes each class of a mask with each of its subclasses, so other records come too. */
uint32_t op_trace_mask(bool with_exits)
{
	return RUN_STATES | (with_exits ? HVM_TRANSITIONS | HVM_HANDLERS | PV_ENTRIES : 0);
}

/* A 32-bit system may put its kernel anywhere, so nothing could be said of its address. */
static uint64_t take_address(struct op_cursor *words, uint32_t event)
{
	if (event & WIDE)
		return op_cursor_u64(words);
	op_cursor_skip(words, sizeof(uint32_t));
	return 0;
}

static void read_exit(struct op_cursor *words, uint32_t event, bool is_amd,
		      struct op_trace_record *record)
{
	uint32_t code = op_cursor_u32(words);
	uint64_t address = take_address(words, event);

	record->kind = OP_TRACE_EXIT;
	/* Intel has flags in the upper half. */
	record->reason = is_amd ? op_reason(OP_REASON_AMD, code)
				: op_reason(OP_REASON_INTEL, code & UINT16_MAX);
	record->address = event & NESTED ? 0 : address;
}

static void read_emulation(struct op_cursor *words, uint32_t event, enum op_emulation what,
			   struct op_trace_record *record)
{
	bool is_traced_after = what == OP_EMULATED_PRIVILEGED || what == OP_EMULATED_CPUID;

	/* The new entry and its address come first. */
	if (what == OP_EMULATED_PAGE_TABLE_WRITE)
		op_cursor_skip(words, sizeof(uint64_t) + (event & WIDE ? 8 : 4));
	record->address = take_address(words, event);
	record->address -= record->address && is_traced_after;
	record->reason = op_reason(OP_REASON_EMULATION, what);
}

static void read_pv_exit(struct op_cursor *words, uint32_t event, struct op_trace_record *record)
{
	record->kind = OP_TRACE_PV_EXIT;
	switch (event & ~WIDE) {
	case PV_HYPERCALL:
		record->reason = op_hypercall_reason(op_cursor_u32(words) & HYPERCALL_NUMBER_MASK);
		break;
	case PV_TRAP:
		record->address = take_address(words, event);
		record->reason = op_reason(OP_REASON_EXCEPTION, op_cursor_u8(words));
		break;
	case PV_PAGE_FAULT:
		record->address = take_address(words, event);
		record->reason = op_reason(OP_REASON_EXCEPTION, PAGE_FAULT_VECTOR);
		break;
	case PV_CPUID:
		read_emulation(words, event, OP_EMULATED_CPUID, record);
		break;
	case PV_PRIVILEGED:
		read_emulation(words, event, OP_EMULATED_PRIVILEGED, record);
		break;
	case PV_SHADOW_FAULT:
		read_emulation(words, event, OP_EMULATED_SHADOW_FAULT, record);
		break;
	case PV_DESCRIPTOR_FAULT:
		read_emulation(words, event, OP_EMULATED_DESCRIPTOR_FAULT, record);
		break;
	case PV_PAGE_TABLE_WRITE:
	case PV_NARROW_PAGE_TABLE_WRITE:
		read_emulation(words, event, OP_EMULATED_PAGE_TABLE_WRITE, record);
		break;
	default:
		record->kind = OP_TRACE_OTHER;
	}
}

static void read_loss(struct op_cursor *words, struct op_trace_record *record)
{
	record->kind = OP_TRACE_LOSS;
	record->nr_lost = op_cursor_u32(words);

	uint16_t domain = op_cursor_u16(words);

	record->vcpu = OP_VCPU_ID(domain, op_cursor_u16(words));
}

static void read_body(struct op_cursor *words, uint32_t event, bool is_amd,
		      struct op_trace_record *record)
{
	const uint32_t plain = event & ~(WIDE | NESTED);

	if (plain == HVM_EXIT || plain == AMD_EXIT) {
		read_exit(words, event, is_amd || plain == AMD_EXIT, record);
	} else if (plain == HVM_ENTRY) {
		record->kind = OP_TRACE_ENTRY;
	} else if (event == HVM_HYPERCALL) {
		record->kind = OP_TRACE_HYPERCALL;
		record->reason = op_hypercall_reason(op_cursor_u32(words));
	} else if ((event & ~STATES) == STATE_CHANGE || event == CONTINUES) {
		record->kind = event == CONTINUES ? OP_TRACE_STAYS : OP_TRACE_STATE;
		record->from = event >> 8 & 3;
		record->to = event >> 4 & 3;
		record->vcpu = op_cursor_u32(words);
	} else if (event == LOST_RECORDS) {
		read_loss(words, record);
	} else {
		read_pv_exit(words, event, record);
	}
}

bool op_trace_read(struct op_cursor *bytes, bool is_amd, struct op_trace_record *ret)
{
	const uint32_t header = op_cursor_u32(bytes);

	*ret = (struct op_trace_record){ .tsc = header & HAS_TIME ? op_cursor_u64(bytes) : 0 };

	struct op_cursor words = op_cursor_take(bytes, (header >> EVENT_BITS & 7) * sizeof(header));

	read_body(&words, header & ((UINT32_C(1) << EVENT_BITS) - 1), is_amd, ret);
	return !words.failed;
}
