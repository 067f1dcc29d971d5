// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A byte for the kind of unwinder, then steps of 12 bytes: what to do, an argument, and a word. The
 * steps build a task's stacks, spoil them, the registers, the code and its tables, and take
 * samples.
 */
#include "daemon/inspect/linux_guest/stacks/stacks.h"
#include "tests/fuzz/harness/fuzz.h"
#include "tests/unit/fake_task.h"

#define MAX_STEPS 128
#define MAX_CALLERS 20

static void sample(struct op_guest_stacks *stacks, const struct fake_task *task)
{
	const struct op_vcpu_reading reading = fake_task_reading(task);
	struct op_raw_sample raw = { 0 };

	FUZZ_CHECK(op_guest_stacks_copy(stacks, &reading, 1));
	op_guest_stacks_unwind(stacks, &reading, MAX_CALLERS, &raw);
	FUZZ_CHECK(raw.nr_chains >= 1 && raw.nr_chains <= 2);
	FUZZ_CHECK(raw.chains->mode == reading.registers.mode);
	FUZZ_CHECK(raw.chains->depth >= 1 && raw.chains->depth <= MAX_CALLERS + 1);
	FUZZ_CHECK(raw.chains->addresses[0] == reading.registers.ip);
	for (uint32_t i = 1; i < raw.chains->depth; i++)
		FUZZ_CHECK(op_x86_is_kernel_address(raw.chains->addresses[i] - 1));
	FUZZ_CHECK(!raw.user_state == (raw.chains[raw.nr_chains - 1].mode != OP_MODE_USER));
}

/* Somewhere in what an unwinder reads. */
static uint64_t place_of(const struct fake_task *task, uint16_t number)
{
	const uint64_t *symbols = task->fake->layout.symbols;
	const uint64_t areas[] = {
		FAKE_TASK_STACK + FAKE_STACK_SIZE - 1024,
		FAKE_IRQ_STACK + FAKE_STACK_SIZE - 1024,
		FAKE_TEXT,
		fake_function(FAKE_HYPERCALL_PAGE),
		task->address,
		symbols[OP_SYMBOL_ORC_IPS_START] ?: FAKE_TEXT,
		symbols[OP_SYMBOL_ORCS_START] ?: FAKE_TEXT,
		FAKE_MODULE_AREA,
	};

	return areas[number / 1024 % OP_ARRAY_SIZE(areas)] + number % 1024;
}

static void take_step(struct fake_task *task, uint16_t what, uint16_t argument, uint64_t word)
{
	if (what & 8)
		word = place_of(task, word);
	switch (what % 8) {
	case 0:
		fake_task_enter(task, argument % FAKE_NR_FUNCTIONS);
		break;
	case 1:
		fake_task_interrupt(task, task->registers[OP_X86_SP], argument % FAKE_NR_FUNCTIONS);
		break;
	case 2:
		fake_task_save_registers(task);
		break;
	case 3:
		fake_push(task, word);
		break;
	case 4:
		task->registers[argument % OP_X86_NR_REGISTERS] = word;
		break;
	default:
		fake_write_word(task->fake, place_of(task, argument), word);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(fake_linux_freep) struct fake_linux *fake = fake_linux_new(OP_DOMAIN_PVH);
	struct op_cursor steps = op_cursor_of(data, OP_MIN(size, MAX_STEPS * 12));
	const enum fake_unwinder unwinder = op_cursor_u8(&steps) % (FAKE_FRAME_POINTERS + 1);
	const uint64_t module = fake_load_module(fake, "module", FAKE_MODULE_AREA, "f", 2);

	fake_add_kernel(fake, unwinder);
	if (unwinder != FAKE_FRAME_POINTERS)
		fake_add_module_rule(fake, unwinder, module, FAKE_WORKER);

	struct op_guest_modules *modules = op_guest_modules_new(&fake->view);
	struct op_guest_stacks *stacks = op_guest_stacks_new(&fake->view, modules);
	struct fake_task task = fake_task_new(fake);

	FUZZ_CHECK(modules && stacks);
	fake_task_enter_kernel(&task);
	while (steps.left) {
		const uint16_t what = op_cursor_u16(&steps), argument = op_cursor_u16(&steps);

		take_step(&task, what, argument, op_cursor_u64(&steps));
		if (what & 16 || !steps.left)
			sample(stacks, &task);
	}
	op_guest_stacks_free(stacks);
	op_guest_modules_free(modules);
	op_symtab_free(fake->kernel.symbols);
	return 0;
}
