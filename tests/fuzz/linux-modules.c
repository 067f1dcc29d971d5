// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A guest with three modules, and steps of 12 bytes: what to do, a place in the guest's memory, and
 * a word. A step writes the word there, or a pointer near another place, or takes a sample.
 */
#include "daemon/inspect/linux_guest/modules/modules.h"
#include "tests/fuzz/harness/fuzz.h"
#include "tests/unit/fake_code.h"

#define MAX_STEPS 256

static void sample(struct op_guest_modules *modules, struct op_modules *table, uint64_t address)
{
	FUZZ_CHECK(op_guest_modules_update(modules, address, table));

	const struct op_module *module = op_modules_find(table, address, 1);
	const struct op_symbol *symbol =
		module ? op_symtab_find(module->symbols, address - module->start) : NULL;

	FUZZ_CHECK(!symbol || (*symbol->name && symbol->start + symbol->size <= module->size));
	for (size_t i = 1; i < table->list.count; i++)
		FUZZ_CHECK(table->list.items[i - 1]->end <= table->list.items[i]->start);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(fake_linux_freep) struct fake_linux *fake = fake_linux_new(OP_DOMAIN_PVH);
	struct op_guest_modules *modules = op_guest_modules_new(&fake->view);
	op_cleanup(op_modules_free) struct op_modules table = { 0 };
	struct op_cursor steps = op_cursor_of(data, OP_MIN(size, MAX_STEPS * 12));
	const uint64_t first = FAKE_DIRECT_MAP + fake->used;

	FUZZ_CHECK(modules);
	for (uint64_t i = 0; i < 3; i++)
		fake_load_module_at(fake, fake_object(fake), "module", FAKE_MODULE_AREA + i * 4096,
				    "f", 8);

	const uint64_t extent = FAKE_DIRECT_MAP + fake->used - first;

	while (steps.left) {
		const uint16_t what = op_cursor_u16(&steps);
		const uint64_t place = first + op_cursor_u16(&steps) % extent;
		const uint64_t word = op_cursor_u64(&steps);

		op_guest_memory_allow(fake->view.memory, what & 4 ? 1 : INT64_MAX);
		if (what & 2)
			sample(modules, &table, FAKE_MODULE_AREA + word);
		else
			fake_write_word(fake, place, what & 1 ? first + word % extent : word);
	}
	op_guest_modules_free(modules);
	return 0;
}
