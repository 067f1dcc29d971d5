// SPDX-License-Identifier: GPL-3.0-or-later
/* An ELF file in a guest. Its last byte says which pages are missing, and whether it is a vDSO. */
#include "daemon/inspect/linux_guest/elf/known_names.h"
#include "tests/fuzz/harness/fuzz.h"
#include "tests/unit/holey_file.h"

#define NR_PLACES 64
#define ROOM 8192
#define CFI_LIMIT (1 << 16)

static void look_for_names(struct holey_file *holey, const struct op_elf_head *head,
			   struct op_known_names *names, size_t *room)
{
	op_cleanup(op_function_search_freep) struct op_function_search *search =
		search_holey(holey, head, names->wanted.items, names->wanted.count);
	uint64_t end = 0;

	FUZZ_CHECK(op_known_names_learn(names, search, room));
	op_vec_each(stretch, &names->stretches) {
		const struct op_symbol *function = &stretch->function;

		FUZZ_CHECK(end <= stretch->from && stretch->from < stretch->to);
		end = stretch->to;
		FUZZ_CHECK(!function->name ||
			   (*function->name && function->start <= stretch->from &&
			    end <= function->start + function->size));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct holey_file holey = holey_file_of(data, size);
	struct op_known_names names = { 0 };
	struct op_elf_head head;
	size_t room = ROOM;

	if (op_elf_read_head(&holey.file, &head) != OP_ELF_FOUND)
		return 0;
	head.is_vdso = data[size - 1] & 1;
	holey.holes = data[size - 1] & ~1;

	struct op_unwind_result result = copy_holey(&holey, &head, CFI_LIMIT);

	FUZZ_CHECK(result.size <= CFI_LIMIT);
	/* The second time, the holes have been filled. */
	for (size_t round = 0; round < 2; round++, holey.holes = 0) {
		for (size_t place = round; place < NR_PLACES; place += 2) {
			uint64_t offset = size * place / NR_PLACES;

			FUZZ_CHECK(op_known_names_want(&names, offset, &room));
			if (result.cfi)
				op_cfi_find(result.cfi, offset);
		}
		look_for_names(&holey, &head, &names, &room);
	}
	op_cfi_free(result.cfi);
	op_known_names_clear(&names, &room);
	FUZZ_CHECK(room == ROOM);
	return 0;
}
