// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/elf/jump_targets.h"

#include <elf.h>

#include "libop/image/jump.h"

#define MAX_FRAMES_SIZE 8192

struct jump {
	uint64_t from;
	struct op_elf_function target;
};

struct frames {
	struct op_cursor bytes;
	uint64_t offset;
};

/* 0 if no function starts at @offset. A vDSO is one segment, so offsets do for addresses. */
static uint64_t function_size(struct frames frames, uint64_t offset)
{
	for (struct op_cursor in = frames.bytes; in.left;) {
		uint32_t length = op_cursor_u32(&in);
		struct op_cursor entry = op_cursor_take(&in, length);

		if (!op_cursor_u32(&entry)) /* a common entry, of no one function */
			continue;

		uint64_t here = frames.offset + (entry.at - frames.bytes.at);

		if (here + (int32_t)op_cursor_u32(&entry) == offset)
			return op_cursor_u32(&entry);
	}
	return 0;
}

static bool follow(struct op_sparse_file *file, struct frames frames, struct jump *jump)
{
	uint8_t code[OP_MAX_JUMP_SIZE];
	struct op_elf_function *target = &jump->target;

	jump->from = target->start;
	if (!op_jump_target(op_sparse_read(file, jump->from, code, sizeof(code)), jump->from,
			    &target->start))
		return false;
	target->size = function_size(frames, target->start);
	target->info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
	return target->size &&
	       op_sparse_holds(file, (struct op_extent){ target->start, target->size });
}

static bool is_shared(const struct jump *jumps, size_t count, const struct jump *jump)
{
	for (const struct jump *other = jumps; other < jumps + count; other++)
		if (other->target.start == jump->target.start && other->from != jump->from)
			return true;
	return false;
}

size_t op_elf_find_jump_targets(struct op_sparse_file *file, const struct op_elf_head *head,
				const struct op_elf_table *table,
				struct op_elf_function ret[static OP_ELF_MAX_JUMPS])
{
	uint8_t frame_bytes[MAX_FRAMES_SIZE], symbol_bytes[OP_ELF_MAX_JUMPS * sizeof(Elf64_Sym)];
	struct jump jumps[OP_ELF_MAX_JUMPS];
	struct op_elf_section section;
	size_t nr_jumps = 0, count = 0;

	if (op_elf_section_by_name(file, head, ".eh_frame", &section) != OP_ELF_FOUND)
		return 0;

	const struct frames frames = { op_sparse_read(file, section.part.offset, frame_bytes,
						      OP_MIN(section.part.size, MAX_FRAMES_SIZE)),
				       section.part.offset };
	struct op_cursor symbols =
		op_sparse_read(file, table->offset, symbol_bytes,
			       OP_MIN(table->count, OP_ELF_MAX_JUMPS) * op_elf_symbol_size(head));

	for (uint32_t number = 0; symbols.left >= op_elf_symbol_size(head); number++) {
		struct jump *jump = &jumps[nr_jumps];

		jump->target.number = number;
		nr_jumps += op_elf_take_function(head, &symbols, &jump->target) &&
			    follow(file, frames, jump);
	}
	for (size_t i = 0; i < nr_jumps; i++)
		if (!is_shared(jumps, nr_jumps, &jumps[i]))
			ret[count++] = jumps[i].target;
	return count;
}
