// SPDX-License-Identifier: GPL-3.0-or-later
/* The stacks of a made-up Linux guest, with each kind of unwinder that a kernel can have. */
#include "daemon/inspect/linux_guest/stacks/stacks.h"
#include "daemon/unwind/unwind.h"
#include "tests/unit/fake_task.h"
#include "tests/unit/unit.h"

#define TOP (FAKE_TASK_STACK + FAKE_STACK_SIZE)
#define MAX_FRAMES 16

struct guest {
	enum fake_unwinder unwinder;
	struct fake_linux *fake;
	struct fake_task task;
	struct op_guest_modules *modules;
	struct op_guest_stacks *stacks;
	size_t max_callers;

	uint64_t callers[MAX_FRAMES]; /* the outermost first */
	size_t nr_callers;
	struct op_raw_sample sample;
};

static int set_up(void **state)
{
	struct guest *guest = calloc(1, sizeof(*guest));

	require(guest);
	guest->unwinder = *(enum fake_unwinder *)*state;
	guest->fake = fake_linux_new(OP_DOMAIN_PV);
	fake_add_kernel(guest->fake, guest->unwinder);
	guest->task = fake_task_new(guest->fake);
	guest->modules = op_guest_modules_new(&guest->fake->view);
	guest->stacks = op_guest_stacks_new(&guest->fake->view, guest->modules);
	guest->max_callers = MAX_FRAMES;
	*state = guest;
	return !guest->stacks;
}

static int tear_down(void **state)
{
	op_autofree struct guest *guest = *state;

	op_guest_stacks_free(guest->stacks);
	op_guest_modules_free(guest->modules);
	op_symtab_free(guest->fake->kernel.symbols);
	fake_linux_free(guest->fake);
	return 0;
}

static void call(struct guest *guest, uint64_t callee)
{
	guest->callers[guest->nr_callers++] = fake_task_call(&guest->task, callee);
}

static void enter(struct guest *guest, enum fake_function function)
{
	guest->callers[guest->nr_callers++] = fake_task_enter(&guest->task, function);
}

static void interrupt(struct guest *guest, enum fake_function function)
{
	guest->callers[guest->nr_callers++] = guest->task.registers[OP_X86_IP] + 1;
	fake_task_interrupt(&guest->task, guest->task.registers[OP_X86_SP], function);
}

static void unwind(struct guest *guest)
{
	const struct op_vcpu_reading reading = fake_task_reading(&guest->task);

	guest->sample = (struct op_raw_sample){ 0 };
	op_guest_stacks_unwind(guest->stacks, &reading, guest->max_callers, &guest->sample);
}

static void copy(struct guest *guest)
{
	const struct op_vcpu_reading reading = fake_task_reading(&guest->task);

	require(op_guest_stacks_copy(guest->stacks, &reading, 1));
}

static void assert_callers(const struct guest *guest, size_t count)
{
	const struct op_chain *chain = guest->sample.chains;

	assert_int_equal(chain->mode, OP_MODE_KERNEL);
	assert_int_equal(chain->depth, count + 1);
	assert_int_equal(chain->addresses[0], guest->task.registers[OP_X86_IP]);
	for (size_t i = 1; i <= count; i++)
		assert_int_equal(chain->addresses[i], guest->callers[guest->nr_callers - i]);
}

static void assert_user_state(const struct guest *guest, uint32_t nr_chains)
{
	const struct op_user_state *state = guest->sample.user_state;
	const struct op_chain *chain = &guest->sample.chains[nr_chains - 1];
	uint64_t registers[OP_X86_NR_REGISTERS];

	assert_int_equal(guest->sample.flags, 0);
	assert_int_equal(guest->sample.nr_chains, nr_chains);
	assert_int_equal(chain->mode, OP_MODE_USER);
	assert_int_equal(chain->addresses[0], FAKE_USER_IP);
	require(state &&
		op_x86_registers_from_perf(state->is_64_bit, state->mask, state->regs, registers));
	for (unsigned reg = 0; reg < OP_X86_IP; reg++)
		assert_int_equal(registers[reg], reg == OP_X86_SP ? FAKE_USER_SP : 100 + reg);
	assert_int_equal(state->stack_size, OP_GUEST_PAGE_SIZE - FAKE_USER_SP % OP_GUEST_PAGE_SIZE);
	assert_string_equal(state->stack, FAKE_USER_TEXT);
}

static void assert_reaches_user(struct guest *guest)
{
	copy(guest);
	unwind(guest);
	assert_callers(guest, guest->nr_callers);
	assert_user_state(guest, 2);
}

static void assert_ends_after(struct guest *guest, size_t nr_callers, uint8_t flags)
{
	copy(guest);
	unwind(guest);
	assert_callers(guest, nr_callers);
	assert_int_equal(guest->sample.flags, flags);
	assert_int_equal(guest->sample.nr_chains, 1);
	assert_null(guest->sample.user_state);
}

static void a_user_sample_gets_its_registers_and_its_stack(void **state)
{
	copy(*state);
	unwind(*state);
	assert_user_state(*state, 1);
}

static bool find_code_without_rules(void *arg, uint64_t address, const struct op_rule **ret)
{
	(void)arg;
	*ret = NULL;
	return address - FAKE_USER_IP < OP_GUEST_PAGE_SIZE;
}

static void a_users_frame_that_is_larger_than_the_copy_is_stepped_over(void **state)
{
	struct guest *guest = *state;
	const uint64_t bp = FAKE_USER_SP + (128 << 10);
	const uint64_t frames[] = { bp + 16, FAKE_USER_IP + 10, 0, FAKE_USER_IP + 20 };
	struct op_unwound unwound;

	fake_write_in(guest->fake, guest->task.root, bp, frames, sizeof(frames));
	guest->task.registers[OP_X86_BP] = bp;
	fake_task_enter_kernel(&guest->task);
	copy(guest);
	unwind(guest);
	op_unwind(&(struct op_unwind_request){ guest->sample.user_state, .limit = MAX_FRAMES },
		  &(struct op_rule_lookup){ .find = find_code_without_rules }, &unwound);
	assert_int_equal(unwound.depth, 3);
	assert_int_equal(unwound.addresses[2], FAKE_USER_IP + 20);
}

static void a_system_call_is_followed_through_each_kind_of_frame(void **state)
{
	static const enum fake_function calls[] = { FAKE_FRAMED, FAKE_WORKER, FAKE_ALIGNED,
						    FAKE_FRAMED, FAKE_SCHEDULE };
	struct guest *guest = *state;

	fake_task_enter_kernel(&guest->task);
	for (size_t i = 0; i < OP_ARRAY_SIZE(calls); i++) {
		enter(guest, calls[i]);
		assert_reaches_user(guest);
	}
}

static void interrupts_are_followed_from_their_stack_to_the_tasks(void **state)
{
	struct guest *guest = *state;

	fake_task_enter_kernel(&guest->task);
	enter(guest, FAKE_FRAMED);
	interrupt(guest, FAKE_ENTRY);
	fake_task_save_registers(&guest->task);
	enter(guest, FAKE_ON_IRQ_STACK);
	enter(guest, FAKE_FRAMED);
	assert_reaches_user(guest);
	interrupt(guest, FAKE_EARLY_ENTRY);
	fake_push(&guest->task, 0);
	assert_reaches_user(guest);
}

static void a_kernel_thread_is_complete_at_its_start(void **state)
{
	struct guest *guest = *state;

	guest->task.registers[OP_X86_IP] = fake_function(FAKE_THREAD_START);
	guest->task.registers[OP_X86_SP] = TOP - OP_X86_SAVED_REGISTERS_SIZE;
	guest->task.registers[OP_X86_BP] = 0;
	assert_ends_after(guest, 0, OP_SAMPLE_TRUNCATED);
	enter(guest, FAKE_FRAMED);
	enter(guest, FAKE_WORKER);
	assert_ends_after(guest, 2, 0);
}

static void entry_code_without_a_rule_leads_to_the_user_once_it_has_a_frame(void **state)
{
	struct guest *guest = *state;
	const struct fake_task in_user_mode = guest->task;

	for (uint64_t padding = 0; padding <= 16; padding += 16) {
		guest->task = in_user_mode;
		fake_write(guest->fake, TOP - 16, (char[16]){ 0 }, 16);
		fake_task_interrupt(&guest->task, TOP - padding, FAKE_WITHOUT_A_RULE);
		fake_push(&guest->task, 0);
		assert_reaches_user(guest);
		/* What lies below the stack pointer is of an earlier entry. */
		guest->task.registers[OP_X86_SP] += 16;
		assert_ends_after(guest, 0, OP_SAMPLE_TRUNCATED);
	}
}

static void a_hypercall_is_followed_from_each_of_its_instructions(void **state)
{
	static const struct {
		uint8_t offset, pushed;
	} places[] = { { 0, 0 }, { 1, 8 }, { 3, 16 }, { 8, 16 }, { 10, 16 }, { 12, 8 }, { 13, 0 } };
	struct guest *guest = *state;

	fake_task_enter_kernel(&guest->task);
	enter(guest, FAKE_FRAMED);
	call(guest, fake_function(FAKE_HYPERCALL_PAGE));

	const struct fake_task called = guest->task;

	for (size_t i = 0; i < OP_ARRAY_SIZE(places); i++) {
		guest->task = called;
		guest->task.registers[OP_X86_IP] += places[i].offset;
		guest->task.registers[OP_X86_SP] -= places[i].pushed;
		assert_reaches_user(guest);
	}
}

static void a_module_is_unwound_by_its_own_rules_and_its_successor_by_its(void **state)
{
	struct guest *guest = *state;
	uint64_t module = fake_load_module(guest->fake, "old", FAKE_MODULE_AREA, "o", 1);

	fake_add_module_rule(guest->fake, guest->unwinder, module, FAKE_SCHEDULE);
	fake_task_enter_kernel(&guest->task);
	call(guest, FAKE_MODULE_AREA);
	assert_reaches_user(guest);

	fake_unload_module(guest->fake, module);
	assert_ends_after(guest, 0, OP_SAMPLE_TRUNCATED);

	module = fake_load_module(guest->fake, "new", FAKE_MODULE_AREA, "n", 1);
	fake_add_module_rule(guest->fake, guest->unwinder, module, FAKE_WORKER);
	fake_push(&guest->task, 0);
	fake_push(&guest->task, 0);
	assert_reaches_user(guest);
	enter(guest, FAKE_SCHEDULE);
	assert_reaches_user(guest);
}

static void the_walk_stops_at_an_address_that_follows_no_call(void **state)
{
	struct guest *guest = *state;

	fake_task_enter_kernel(&guest->task);
	enter(guest, FAKE_WORKER);
	fake_write_word(guest->fake, guest->task.registers[OP_X86_SP] + 16,
			fake_function(FAKE_ENTRY) + FAKE_FUNCTION_SIZE - 1);
	enter(guest, FAKE_FRAMED);
	assert_ends_after(guest, 1, OP_SAMPLE_TRUNCATED);
}

static void a_function_without_a_rule_is_left_only_by_a_call_to_itself(void **state)
{
	struct guest *guest = *state;

	fake_task_enter_kernel(&guest->task);
	enter(guest, FAKE_WITHOUT_A_RULE);
	assert_reaches_user(guest);
	fake_push(&guest->task,
		  fake_call(guest->fake, fake_function(FAKE_WORKER), fake_function(FAKE_SCHEDULE)));
	assert_ends_after(guest, 0, OP_SAMPLE_TRUNCATED);
}

static void the_walk_stops_at_its_limit(void **state)
{
	struct guest *guest = *state;

	fake_task_enter_kernel(&guest->task);
	enter(guest, FAKE_WORKER);
	enter(guest, FAKE_FRAMED);
	guest->max_callers = 1;
	assert_ends_after(guest, 1, OP_SAMPLE_TRUNCATED);
}

static void what_changes_after_the_copy_is_not_seen(void **state)
{
	static const char zeros[FAKE_STACK_SIZE];
	struct guest *guest = *state;

	fake_task_enter_kernel(&guest->task);
	enter(guest, FAKE_WORKER);
	copy(guest);
	fake_write(guest->fake, FAKE_TASK_STACK, zeros, sizeof(zeros));
	fake_write_in(guest->fake, guest->task.root, FAKE_USER_SP, "gone", 5);
	unwind(guest);
	assert_callers(guest, 1);
	assert_user_state(guest, 2);

	/* Nor does a later reading get the copy of an earlier one. */
	guest->task.registers[OP_X86_IP]++;
	unwind(guest);
	assert_callers(guest, 0);
	assert_int_equal(guest->sample.flags, OP_SAMPLE_TRUNCATED);
}

static void a_task_under_the_page_tables_of_the_next_gets_no_user_frames(void **state)
{
	struct guest *guest = *state;

	fake_task_enter_kernel(&guest->task);
	enter(guest, FAKE_WORKER);
	guest->task.root = fake_user_root(guest->fake, fake_alloc(guest->fake, OP_GUEST_PAGE_SIZE));
	assert_ends_after(guest, 1, OP_SAMPLE_TRUNCATED);
}

static void a_task_in_an_exec_gets_no_user_frames(void **state)
{
	struct guest *guest = *state;

	fake_task_enter_kernel(&guest->task);
	enter(guest, FAKE_WORKER);
	fake_set(guest->fake, guest->task.address, OP_TASK_IN_EXEC, 1);
	assert_ends_after(guest, 1, OP_SAMPLE_TRUNCATED);
}

static void a_rule_that_could_not_be_read_in_time_is_read_later(void **state)
{
	struct guest *guest = *state;

	fake_task_enter_kernel(&guest->task);
	enter(guest, FAKE_WORKER);
	copy(guest);
	op_guest_memory_unmap(guest->fake->view.memory);
	op_guest_memory_allow(guest->fake->view.memory, 0);
	unwind(guest);
	assert_callers(guest, 0);
	op_guest_memory_allow(guest->fake->view.memory, INT64_MAX);
	assert_reaches_user(guest);
}

static void tables_of_an_unknown_kind_are_not_used(void **state)
{
	struct guest *guest = *state;

	fake_task_enter_kernel(&guest->task);
	enter(guest, FAKE_FRAMED);
	assert_ends_after(guest, 0, OP_SAMPLE_TRUNCATED);
}

static void frame_pointers_are_followed_through_an_interrupt(void **state)
{
	struct guest *guest = *state;

	fake_task_enter_kernel(&guest->task);
	enter(guest, FAKE_FRAMED);
	enter(guest, FAKE_WORKER);
	assert_reaches_user(guest);
	interrupt(guest, FAKE_ENTRY);
	fake_task_save_registers(&guest->task);
	guest->task.registers[OP_X86_BP] = guest->task.registers[OP_X86_SP] + 1;
	enter(guest, FAKE_FRAMED);
	assert_reaches_user(guest);
}

static void a_function_that_has_no_frame_yet_does_not_skip_its_caller(void **state)
{
	struct guest *guest = *state;

	fake_task_enter_kernel(&guest->task);
	enter(guest, FAKE_FRAMED);
	call(guest, fake_function(FAKE_WORKER));
	assert_reaches_user(guest);
	fake_push(&guest->task, guest->task.registers[OP_X86_BP]);
	assert_reaches_user(guest);
	fake_push(&guest->task, 0);
	assert_ends_after(guest, 0, OP_SAMPLE_TRUNCATED);
}

#define test_with(unwinder, function)                                                       \
	{                                                                                   \
#function " " #unwinder, function, set_up, tear_down, &(enum fake_unwinder) \
		{                                                                           \
			FAKE_##unwinder                                                     \
		}                                                                           \
	}
#define orc_test(function) test_with(ORC_WITH_END_TYPE, function)
#define each_orc_test(function)                                    \
	test_with(ORC_WITH_END_BIT, function), orc_test(function), \
		test_with(ORC_RENUMBERED, function)

int main(void)
{
	const struct CMUnitTest tests[] = {
		orc_test(a_user_sample_gets_its_registers_and_its_stack),
		orc_test(a_users_frame_that_is_larger_than_the_copy_is_stepped_over),
		each_orc_test(a_system_call_is_followed_through_each_kind_of_frame),
		each_orc_test(interrupts_are_followed_from_their_stack_to_the_tasks),
		each_orc_test(a_kernel_thread_is_complete_at_its_start),
		each_orc_test(entry_code_without_a_rule_leads_to_the_user_once_it_has_a_frame),
		orc_test(a_hypercall_is_followed_from_each_of_its_instructions),
		orc_test(a_module_is_unwound_by_its_own_rules_and_its_successor_by_its),
		orc_test(the_walk_stops_at_an_address_that_follows_no_call),
		orc_test(a_function_without_a_rule_is_left_only_by_a_call_to_itself),
		orc_test(the_walk_stops_at_its_limit),
		orc_test(what_changes_after_the_copy_is_not_seen),
		orc_test(a_task_under_the_page_tables_of_the_next_gets_no_user_frames),
		orc_test(a_task_in_an_exec_gets_no_user_frames),
		orc_test(a_rule_that_could_not_be_read_in_time_is_read_later),
		test_with(ORC_UNKNOWN, tables_of_an_unknown_kind_are_not_used),
		test_with(FRAME_POINTERS, frame_pointers_are_followed_through_an_interrupt),
		test_with(FRAME_POINTERS,
			  a_function_that_has_no_frame_yet_does_not_skip_its_caller),
		test_with(FRAME_POINTERS, a_kernel_thread_is_complete_at_its_start),
		test_with(FRAME_POINTERS, a_hypercall_is_followed_from_each_of_its_instructions),
		test_with(FRAME_POINTERS, the_walk_stops_at_an_address_that_follows_no_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
