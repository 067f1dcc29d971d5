// SPDX-License-Identifier: GPL-3.0-or-later
/* What is the same on Intel and AMD has the same words, so that profiles of both compare. */
#include "daemon/source/xentrace/reasons.h"

#include <stdio.h>
#include <string.h>

#define HYPER_V_FLAG 0x80000000u /* set by the code that Xen gives Windows to call */
#define UNKNOWN_HYPERCALL 64
#define HYPER_V_HYPERCALL 65

#define AMD_FIRST_EXCEPTION 0x40
#define AMD_NESTED_PAGE_FAULT 0x400
#define NR_EXCEPTIONS 32

#define NESTED_PAGE_FAULT "nested page fault"
#define NESTED "nested virtualization"

// clang-format off
static const char *const intel_exits[] = {
	[0] = "exception or NMI", [1] = "interrupt", [2] = "triple fault",
	[3] = "INIT", [4] = "start-up IPI", [5 ... 6] = "SMI",
	[7] = "interrupt window", [8] = "NMI window", [9] = "task switch",
	[10] = "CPUID", [11] = "GETSEC", [12] = "HLT", [13] = "INVD", [14] = "INVLPG",
	[15] = "RDPMC", [16] = "RDTSC", [17] = "RSM", [18] = "hypercall",
	[19 ... 27] = NESTED, [28] = "control register", [29] = "debug register",
	[30] = "I/O port", [31] = "MSR read", [32] = "MSR write",
	[33 ... 34] = "failed entry", [36] = "MWAIT", [37] = "single step",
	[39] = "MONITOR", [40] = "PAUSE", [41] = "machine check",
	[43] = "APIC priority", [44] = "APIC access", [45] = "APIC end of interrupt",
	[46 ... 47] = "descriptor table", [48] = NESTED_PAGE_FAULT,
	[49] = "nested page table misconfiguration", [50] = NESTED, [51] = "RDTSCP",
	[52] = "preemption timer", [53] = NESTED, [54] = "WBINVD", [55] = "XSETBV",
	[56] = "APIC write", [58] = "INVPCID", [59] = "VMFUNC",
	[62] = "dirty-page log full", [63] = "XSAVES", [64] = "XRSTORS",
	[74] = "bus lock", [75] = "instruction timeout",
};

static const char *const amd_exits[] = {
	[0x00 ... 0x1f] = "control register", [0x20 ... 0x3f] = "debug register",
	[0x60] = "interrupt", [0x61] = "NMI", [0x62] = "SMI", [0x63] = "INIT",
	[0x64] = "interrupt window", [0x65] = "control register",
	[0x66 ... 0x6d] = "descriptor table", [0x6e] = "RDTSC", [0x6f] = "RDPMC",
	[0x70] = "PUSHF", [0x71] = "POPF", [0x72] = "CPUID", [0x73] = "RSM",
	[0x74] = "IRET", [0x75] = "software interrupt", [0x76] = "INVD",
	[0x77] = "PAUSE", [0x78] = "HLT", [0x79] = "INVLPG", [0x7a] = NESTED,
	[0x7b] = "I/O port", [0x7c] = "MSR read or write", [0x7d] = "task switch",
	[0x7e] = "x87 error", [0x7f] = "triple fault", [0x80] = NESTED,
	[0x81] = "hypercall", [0x82 ... 0x85] = NESTED, [0x86] = "SKINIT",
	[0x87] = "RDTSCP", [0x88] = "ICEBP", [0x89] = "WBINVD", [0x8a] = "MONITOR",
	[0x8b ... 0x8c] = "MWAIT", [0x8d] = "XSETBV", [0x8e] = "RDPRU",
	[0xa5] = "bus lock",
};

static const char *const exceptions[NR_EXCEPTIONS] = {
	[0] = "divide error", [1] = "debug exception", [2] = "NMI", [3] = "breakpoint",
	[4] = "overflow exception", [6] = "invalid opcode", [7] = "FPU not available",
	[8] = "double fault", [11] = "segment not present", [12] = "stack fault",
	[13] = "general protection fault", [14] = "page fault", [16] = "x87 error",
	[17] = "alignment check", [18] = "machine check", [19] = "SIMD error",
	[21] = "control protection fault",
};

/* The names by which Xen's interface knows them. */
static const char *const hypercalls[UNKNOWN_HYPERCALL] = {
	"set_trap_table", "mmu_update", "set_gdt", "stack_switch", "set_callbacks",
	"fpu_taskswitch", "sched_op_compat", "platform_op", "set_debugreg", "get_debugreg",
	"update_descriptor", [12] = "memory_op", "multicall", "update_va_mapping", "set_timer_op",
	"event_channel_op_compat", "xen_version", "console_io", "physdev_op_compat",
	"grant_table_op", "vm_assist", "update_va_mapping_otherdomain", "iret", "vcpu_op",
	"set_segment_base", "mmuext_op", "xsm_op", "nmi_op", "sched_op", "callback_op",
	"xenoprof_op", "event_channel_op", "physdev_op", "hvm_op", "sysctl", "domctl", "kexec_op",
	"tmem_op", "argo_op", "xenpmu_op", "dm_op", "hypfs_op", [48] = "mca", "paging_domctl_cont",
};
// clang-format on

static const char *const emulations[] = {
	[OP_EMULATED_PRIVILEGED] = "privileged instruction",
	[OP_EMULATED_CPUID] = "CPUID",
	[OP_EMULATED_PAGE_TABLE_WRITE] = "page table write",
	[OP_EMULATED_SHADOW_FAULT] = "shadow page fault",
	[OP_EMULATED_DESCRIPTOR_FAULT] = "descriptor table fault",
};

uint16_t op_hypercall_reason(uint32_t number)
{
	if (number & HYPER_V_FLAG)
		number = HYPER_V_HYPERCALL;
	else if (number >= UNKNOWN_HYPERCALL || !hypercalls[number])
		number = UNKNOWN_HYPERCALL;
	return op_reason(OP_REASON_HYPERCALL, number);
}

#define ROW(table, number) ((number) < OP_ARRAY_SIZE(table) ? (table)[number] : NULL)

static const char *amd_words(unsigned code)
{
	if (code - AMD_FIRST_EXCEPTION < NR_EXCEPTIONS)
		return exceptions[code - AMD_FIRST_EXCEPTION];
	if (code == AMD_NESTED_PAGE_FAULT)
		return NESTED_PAGE_FAULT;
	/* The last number stands for the negative codes. */
	return code == OP_LAST_REASON_NUMBER ? "failed entry" : ROW(amd_exits, code);
}

/* NULL if the number is not known. */
static const char *words_of(enum op_reason_family family, unsigned number)
{
	switch (family) {
	case OP_REASON_INTEL:
		return ROW(intel_exits, number);
	case OP_REASON_AMD:
		return amd_words(number);
	case OP_REASON_HYPERCALL:
		if (number == HYPER_V_HYPERCALL)
			return "(Hyper-V)";
		return ROW(hypercalls, number) ?: "(invalid)";
	case OP_REASON_EXCEPTION:
		return ROW(exceptions, number);
	default:
		return ROW(emulations, number);
	}
}

struct op_reason_text op_reason_text(uint16_t reason)
{
	const enum op_reason_family family = reason >> OP_REASON_NUMBER_BITS;
	const unsigned number = reason & OP_LAST_REASON_NUMBER;
	const char *words = words_of(family, number);
	struct op_reason_text text;

	if (words)
		snprintf(text.words, sizeof(text.words), "%s%s",
			 family == OP_REASON_HYPERCALL ? "hypercall " : "", words);
	else if (family == OP_REASON_AMD)
		snprintf(text.words, sizeof(text.words), "AMD exit %#x", number);
	else
		snprintf(text.words, sizeof(text.words), "%s %u",
			 family == OP_REASON_INTEL ? "Intel exit" : "exception", number);
	return text;
}

uint16_t op_reason_opcode(uint16_t reason)
{
	static const struct {
		const char *words;
		uint16_t opcode;
	} instructions[] = {
		{ "CPUID", 0xa20f }, { "RDPMC", 0x330f }, { "RDTSC", 0x310f }, { "RDTSCP", 0x010f }
	};
	const enum op_reason_family family = reason >> OP_REASON_NUMBER_BITS;
	const char *words = words_of(family, reason & OP_LAST_REASON_NUMBER);

	/* What is emulated for a PV guest is traced afterwards, at the next instruction. */
	if (!words || family == OP_REASON_EMULATION)
		return 0;
	for (size_t i = 0; i < OP_ARRAY_SIZE(instructions); i++)
		if (!strcmp(words, instructions[i].words))
			return instructions[i].opcode;
	return 0;
}
