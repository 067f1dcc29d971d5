// SPDX-License-Identifier: GPL-3.0-or-later
/* The rules of unwind tables: of real binaries against libdw's, and of made-up programs. */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "daemon/unwind/rule_cache.h"
#include "daemon/unwind/step.h"
#include "tests/unit/unit.h"

#define CFI_LIMIT (64 << 20)
#define STRIDE 7
#define BP 6
#define SP 7
#define IP 16

static const struct op_recipe *recipe_of(const struct op_rule *rule, int reg)
{
	for (unsigned i = 0; i < rule->nr_saved; i++)
		if (rule->saved[i].reg == reg)
			return &rule->saved[i];
	return NULL;
}

/* libdw gives every recipe as an expression, which begins with the frame's address. */
static void assert_recipe_is(const struct op_recipe *recipe, const Dwarf_Op *ops, size_t count)
{
	const bool is_value = ops[count - 1].atom == DW_OP_stack_value;

	require(recipe);
	if (recipe->kind == OP_RECIPE_IN_REGISTER) {
		assert_true(count == 1 && ops->atom == DW_OP_regx);
		assert_int_equal(recipe->offset, ops->number);
	} else if (recipe->expression) {
		assert_int_equal(recipe->kind == OP_RECIPE_IS_EXPRESSION, is_value);
		assert_true(count > 1 && ops[1].atom == *recipe->expression);
	} else {
		assert_int_equal(recipe->kind == OP_RECIPE_IS_OFFSET, is_value);
		assert_int_equal(recipe->offset, count - is_value > 1 ? ops[1].number : 0);
	}
}

static void assert_rule_is(const struct op_rule *rule, Dwarf_Frame *frame, int sp)
{
	Dwarf_Op room[3], *ops;
	bool is_signal_frame;
	const int last = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	size_t count;

	require(rule && !dwarf_frame_cfa(frame, &ops, &count) && count);
	assert_int_equal(rule->is_signal_frame, is_signal_frame);
	if (rule->cfa.expression)
		assert_int_equal(*rule->cfa.expression, ops->atom);
	else
		assert_true(rule->cfa.reg == ops->number &&
			    rule->cfa.offset == (int64_t)ops->number2);
	for (int reg = 0; reg <= last; reg++) {
		const struct op_recipe *recipe = recipe_of(rule, reg);

		require(!dwarf_frame_register(frame, reg, room, &ops, &count));
		/* libdw spells out that the caller's stack pointer is the frame's address. */
		if (count && (recipe || reg != sp))
			assert_recipe_is(recipe, ops, count);
		else
			assert_null(recipe);
	}
	assert_int_equal(rule->is_outermost, !count);
}

/* Each is found with the binary's index, and without. Returns how many places have a rule. */
static size_t compare_with_libdw(const char *path)
{
	op_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	op_cleanup(op_unwind_layout_free) struct op_unwind_layout layout = { 0 };
	size_t nr_found = 0;

	require(op_unwind_layout_read(fd, CFI_LIMIT, &layout));

	op_autosection struct op_unwind_section frames =
		op_unwind_section_read(fd, layout.frames, CFI_LIMIT);
	struct op_cfi *ours[] = { op_cfi_load(fd, CFI_LIMIT),
				  op_cfi_of_sections(layout.kind, &layout.code,
						     &(struct op_unwind_section){ 0 }, &frames) };
	Dwarf_CFI *theirs = dwarf_getcfi_elf(layout.elf);
	const struct op_file_range code = layout.code.items[0];

	for (uint64_t at = 0; theirs && ours[0] && ours[1] && at < code.size; at += STRIDE) {
		op_autofree Dwarf_Frame *frame = NULL;

		nr_found += !dwarf_cfi_addrframe(theirs, code.address + at, &frame);
		for (size_t i = 0; i < OP_ARRAY_SIZE(ours); i++) {
			const struct op_rule *rule = op_cfi_find(ours[i], code.offset + at);

			if (frame)
				assert_rule_is(rule, frame, op_x86_abi(layout.kind.is_wide)->sp);
			else
				assert_true(!rule || rule->is_plt);
		}
	}
	dwarf_cfi_end(theirs);
	op_cfi_free(ours[0]);
	op_cfi_free(ours[1]);
	return nr_found;
}

static void rules_are_those_that_libdw_finds(void **state)
{
	Dl_info libc;

	(void)state;
#ifndef __x86_64__
	skip();
#endif
	require(dladdr(dlsym(RTLD_NEXT, "getpid"), &libc));
	assert_true(compare_with_libdw("/proc/self/exe") > 100);
	assert_true(compare_with_libdw(libc.dli_fname) > 10000);
}

/* One function of 64 bytes at address 0, with @times the @program after the usual opening. */
static struct op_cfi *make_function(struct op_span program, size_t times)
{
	static const uint8_t common[] = {
		0, 0, 0, 0, 1, 0, 1, 0x78, IP, DW_CFA_def_cfa, SP, 8, DW_CFA_offset + IP, 1
	};
	const struct op_code_ranges code = { { { 0, 128, 0 } }, 1 };
	op_autobuffer struct op_buffer bytes = { 0 };

	op_buffer_put_le(&bytes, sizeof(common), 4);
	op_buffer_put(&bytes, common, sizeof(common));
	op_buffer_put_le(&bytes, 20 + times * program.size, 4);
	op_buffer_put_le(&bytes, bytes.size, 4);
	op_buffer_put_le(&bytes, 0, 8);
	op_buffer_put_le(&bytes, 64, 8);
	while (times--)
		op_buffer_put(&bytes, program.at, program.size);

	struct op_cfi *cfi = op_cfi_of_sections(
		(struct op_elf_kind){ true, EM_X86_64 }, &code, &(struct op_unwind_section){ 0 },
		&(struct op_unwind_section){ bytes.data, bytes.size, 4096 });

	require(cfi);
	return cfi;
}

#define PROGRAM(...)                                             \
	{                                                        \
		(const char *)(const uint8_t[]){ __VA_ARGS__ },  \
			sizeof((const uint8_t[]){ __VA_ARGS__ }) \
	}

/* The stack is at 1000, its word number n holds 100 + n, and register number n holds 200 + n. */
static void programs_lead_to_the_caller(void **state)
{
	const struct {
		struct op_span program;
		size_t times;
		uint64_t ip, bp; /* of the caller at offset 8; both 0 if there is no way there */
	} cases[] = {
		{ PROGRAM(DW_CFA_nop), 1, 100, 206 },
		{ PROGRAM(DW_CFA_advance_loc + 8, DW_CFA_def_cfa_offset, 16), 1, 101, 206 },
		{ PROGRAM(DW_CFA_advance_loc1, 9, DW_CFA_def_cfa_offset, 16), 1, 100, 206 },
		{ PROGRAM(DW_CFA_advance_loc2, 0, 1, DW_CFA_def_cfa_offset, 16), 1, 100, 206 },
		{ PROGRAM(DW_CFA_set_loc, 9, 0, 0, 0, 0, 0, 0, 0, 0x3f), 1, 100, 206 },
		{ PROGRAM(DW_CFA_def_cfa_offset_sf, 0x7d, DW_CFA_offset + BP, 2), 1, 102, 101 },
		{ PROGRAM(DW_CFA_offset_extended_sf, BP, 0x7f), 1, 100, 102 },
		{ PROGRAM(DW_CFA_GNU_negative_offset_extended, BP, 1), 1, 100, 102 },
		{ PROGRAM(DW_CFA_val_offset, BP, 2), 1, 100, 992 },
		{ PROGRAM(DW_CFA_register, IP, 5), 1, 205, 206 },
		{ PROGRAM(DW_CFA_register, IP, 40), 1, 0, 0 },
		{ PROGRAM(DW_CFA_register, IP, 5, DW_CFA_restore + IP), 1, 100, 206 },
		{ PROGRAM(DW_CFA_expression, BP, 2, DW_OP_plus_uconst, 16), 1, 100, 103 },
		{ PROGRAM(DW_CFA_val_expression, BP, 3, DW_OP_const1s, 0xff, DW_OP_plus), 1, 100,
		  1007 },
		{ PROGRAM(DW_CFA_val_expression, BP, 3, DW_OP_bregx, 3, 0x7e), 1, 100, 201 },
		{ PROGRAM(DW_CFA_def_cfa_expression, 2, DW_OP_breg7, 32), 1, 103, 206 },
		{ PROGRAM(DW_CFA_def_cfa_expression, 1, DW_OP_breg7), 1, 0, 0 },
		{ PROGRAM(DW_CFA_def_cfa_expression, 9, DW_OP_breg7), 1, 0, 0 },
		{ PROGRAM(DW_CFA_def_cfa, 40, 8), 1, 0, 0 },
		{ PROGRAM(DW_CFA_def_cfa_offset, 0x88, 0x80, 0x80, 0x80, 0x10), 1, 0, 0 },
		{ PROGRAM(DW_CFA_remember_state, DW_CFA_def_cfa_offset, 16, DW_CFA_restore_state),
		  1, 100, 206 },
		{ PROGRAM(DW_CFA_restore_state), 1, 0, 0 },
		{ PROGRAM(0x3f), 1, 0, 0 },
		/* These would be costly to run. */
		{ PROGRAM(DW_CFA_undefined, 0x80, 0x80, 0x80, 0x20), 1, 100, 206 },
		{ PROGRAM(DW_CFA_remember_state), 64, 100, 206 },
		{ PROGRAM(DW_CFA_remember_state), 65, 0, 0 },
		{ PROGRAM(DW_CFA_nop), (256 << 10) + 1, 0, 0 },
	};
	const uint64_t stack[] = { htole64(100), htole64(101), htole64(102), htole64(103) };

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		struct op_cfi *cfi = make_function(cases[i].program, cases[i].times);
		struct op_frame_state frame = { .word_size = 8,
						.stack_address = 1000,
						.stack = op_cursor_of(stack, sizeof(stack)) };

		assert_null(op_cfi_find(cfi, 64));

		const struct op_rule *rule = op_cfi_find(cfi, 8);

		for (unsigned reg = 0; reg < OP_X86_NR_REGISTERS; reg++)
			frame.registers[reg] = reg == SP ? 1000 : 200 + reg;
		if (!rule || !op_step_by_rule(op_x86_abi(true), rule, &frame))
			frame.registers[IP] = frame.registers[BP] = 0;
		if (frame.registers[IP] != cases[i].ip || frame.registers[BP] != cases[i].bp)
			fail_msg("case %zu leads to another caller", i);
		op_cfi_free(cfi);
	}
}

static void long_programs_are_run_only_within_an_allowance(void **state)
{
	struct op_cfi *cfi = make_function((struct op_span)PROGRAM(DW_CFA_nop), 200000);
	unsigned nr_runs = 0;

	(void)state;
	/* Trimming forgets the rule, so the program is run each time. */
	for (; nr_runs < 1000 && op_cfi_find(cfi, 8); nr_runs++)
		op_cfi_trim(cfi, 0);
	assert_in_range(nr_runs, 300, 400);
	for (int frame = 0; frame < 1000; frame++)
		assert_null(op_cfi_find(cfi, 64));
	assert_non_null(op_cfi_find(cfi, 8));
	op_cfi_free(cfi);
}

static void no_offset_gets_the_rule_of_another(void **state)
{
	op_cleanup(op_rule_cache_free) struct op_rule_cache cache = { 0 };
	const struct op_rule *found;

	(void)state;
	/* So many that the cache starts over. Every third has no rule. */
	for (int32_t i = 0; i < 400000; i++) {
		union op_rule_room room = { 0 };
		const uint64_t offset = (uint64_t)i * 4099;

		room.rule.cfa.offset = i % 300;
		assert_false(op_rule_cache_get(&cache, offset, &found));
		found = op_rule_cache_put(&cache, offset, i % 3 ? &room.rule : NULL);
		assert_int_equal(found ? found->cfa.offset : -1, i % 3 ? i % 300 : -1);
		assert_false(op_rule_cache_get(&cache, offset + (UINT64_C(1) << 32), &found));
		assert_true(op_rule_cache_get(&cache, offset, &found));
		assert_int_equal(found ? found->cfa.offset : -1, i % 3 ? i % 300 : -1);
	}
	assert_in_range(cache.by_offset.count, 1, 200000);
	assert_in_range(cache.rules.count, 1, 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_are_those_that_libdw_finds),
		cmocka_unit_test(programs_lead_to_the_caller),
		cmocka_unit_test(long_programs_are_run_only_within_an_allowance),
		cmocka_unit_test(no_offset_gets_the_rule_of_another),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
