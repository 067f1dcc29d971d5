// SPDX-License-Identifier: GPL-3.0-or-later
/* What is taken from the context that Xen gives for a vCPU. */
#include "tests/unit/unit.h"

#include "daemon/vmm/xen/registers.h"

static struct op_vcpu_registers registers_at(enum op_domain_type type, uint16_t cs, uint64_t ip)
{
	vcpu_guest_context_any_t any = { 0 };

	/* Each has DWARF's number for it on x86-64. */
	any.x64.user_regs = (cpu_user_regs_x86_64_t){
		.rax = 0,
		.rdx = 1,
		.rcx = 2,
		.rbx = 3,
		.rsi = 4,
		.rdi = 5,
		.rbp = 6,
		.rsp = 7,
		.r8 = 8,
		.r9 = 9,
		.r10 = 10,
		.r11 = 11,
		.r12 = 12,
		.r13 = 13,
		.r14 = 14,
		.r15 = 15,
		.rip = ip,
		.cs = cs,
	};
	any.x64.fs_base = 0x7000;
	return op_xen_registers_of(&(struct op_guest_ref){ .type = type }, &any);
}

static void general_registers_are_numbered_alike_whatever_code_runs(void **state)
{
	struct op_vcpu_registers wide = registers_at(OP_DOMAIN_PVH, 0x33, 16);
	struct op_vcpu_registers narrow = registers_at(OP_DOMAIN_PVH, 0x23, 16);

	(void)state;
	for (size_t i = 0; i < OP_X86_NR_REGISTERS; i++)
		assert_int_equal(wide.general[i], i);
	assert_int_equal(wide.fs_base, 0x7000);
	assert_memory_equal(narrow.general, wide.general, sizeof(wide.general));
}

static void the_width_of_code_follows_from_its_address_or_selector(void **state)
{
	(void)state;
	assert_true(registers_at(OP_DOMAIN_HVM, 0x10, UINT64_C(0xffffffff81000000)).is_64_bit);
	assert_true(registers_at(OP_DOMAIN_HVM, 0x33, 0x401000).is_64_bit);
	assert_true(registers_at(OP_DOMAIN_PV, 0xe033, 0x401000).is_64_bit);
	assert_false(registers_at(OP_DOMAIN_HVM, 0x60, 0xc1000000).is_64_bit);
	assert_false(registers_at(OP_DOMAIN_HVM, 0x23, 0x8049000).is_64_bit);
	assert_false(registers_at(OP_DOMAIN_PV, 0xe023, 0x8049000).is_64_bit);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(general_registers_are_numbered_alike_whatever_code_runs),
		cmocka_unit_test(the_width_of_code_follows_from_its_address_or_selector),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
