// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/tasks/mm.h"

#define VM_EXEC 4

/* Each is enough for millions of mappings. */
#define MAX_MAPLE_HEIGHT 12
#define MAX_RB_HEIGHT 48

/* A pointer to a node of a maple tree has the node's type in its low byte. */
#define MAPLE_TAG_MASK UINT64_C(0xff)
#define MAPLE_TYPE_OF(pointer) ((int64_t)((pointer) >> 3 & 0xf))
#define MAPLE_ROOT_IS_NODE(pointer) ((pointer) % 4 == 2)
#define MAX_MAPLE_PIVOTS 32

struct op_mm op_mm_at(const struct op_linux_view *view, uint64_t address)
{
	uint64_t serial = op_linux_get(view, address, OP_MM_SERIAL);

	return (struct op_mm){ serial ? address : 0, serial };
}

/* The struct page of a top-level table points back to its address space. */
static struct op_mm mm_of_frame(const struct op_linux_view *view, uint64_t frame)
{
	uint64_t number, table_frame;

	if (!op_guest_memory_physical_frame(view->memory, frame, &number))
		return (struct op_mm){ 0 };

	uint64_t page = view->page_array + number * op_linux_size(view, OP_PAGE_STRUCT);
	struct op_mm mm = op_mm_at(view, op_linux_get(view, page, OP_PAGE_TABLE_MM));
	uint64_t table = op_linux_get(view, mm.address, OP_MM_PGD);

	if (table && op_guest_memory_frame_of(view->memory, table, &table_frame) &&
	    table_frame == frame)
		return mm;
	return (struct op_mm){ 0 };
}

static bool has_twin_before(const struct op_linux_view *view, uint64_t frame)
{
	uint8_t first[OP_GUEST_PAGE_SIZE], second[OP_GUEST_PAGE_SIZE];

	return op_guest_memory_read_frame(view->memory, frame - 1, first) &&
	       op_guest_memory_read_frame(view->memory, frame, second) &&
	       op_page_tables_are_twins(first, second);
}

struct op_mm op_mm_of_root(const struct op_linux_view *view, struct op_page_root root)
{
	uint64_t frame = op_page_root_frame(root);
	struct op_mm mm = mm_of_frame(view, frame);

	/* With page-table isolation, a program runs on the second table of a pair. */
	if (mm.address || root.is_kernels || frame % 2 == 0 || !has_twin_before(view, frame))
		return mm;
	return mm_of_frame(view, frame - 1);
}

bool op_mm_is_in_use(const struct op_linux_view *view, struct op_mm mm)
{
	return op_linux_get(view, mm.address, OP_MM_USERS) &&
	       op_linux_get(view, mm.address, OP_MM_SERIAL) == mm.serial;
}

/* A pivot is the last address of its slot. After the first, a pivot of 0 ends the list. */
static uint64_t maple_child(const struct op_linux_view *view, uint64_t node,
			    enum op_linux_field pivots_field, enum op_linux_field slots_field,
			    uint64_t address)
{
	uint8_t bytes[MAX_MAPLE_PIVOTS * sizeof(uint64_t)];
	size_t size = OP_MIN(op_linux_size(view, pivots_field), sizeof(bytes));
	uint64_t slot = 0;

	if (op_guest_memory_read(view->memory, op_linux_at(view, node, pivots_field), bytes, size) <
	    size)
		return 0;
	for (struct op_cursor pivots = op_cursor_of(bytes, size); pivots.left; slot++) {
		uint64_t pivot = op_cursor_u64(&pivots);

		if (address <= pivot || (slot && !pivot))
			break;
	}
	return op_guest_memory_word(view->memory,
				    op_linux_at(view, node, slots_field) + slot * sizeof(uint64_t));
}

static uint64_t search_maple_tree(const struct op_linux_view *view, uint64_t root, uint64_t address)
{
	const int64_t *constants = view->layout->constants;
	uint64_t pointer = root;

	if (!MAPLE_ROOT_IS_NODE(root))
		return 0;
	for (unsigned height = 0; pointer && height < MAX_MAPLE_HEIGHT; height++) {
		uint64_t node = pointer & ~MAPLE_TAG_MASK;
		int64_t type = MAPLE_TYPE_OF(pointer);

		if (type == constants[OP_MAPLE_ALLOC_RANGE])
			pointer = maple_child(view, node, OP_MAPLE_ALLOC_PIVOTS,
					      OP_MAPLE_ALLOC_SLOTS, address);
		else if (type == constants[OP_MAPLE_RANGE] || type == constants[OP_MAPLE_LEAF])
			pointer = maple_child(view, node, OP_MAPLE_RANGE_PIVOTS,
					      OP_MAPLE_RANGE_SLOTS, address);
		else
			break;
		if (type == constants[OP_MAPLE_LEAF])
			return pointer;
	}
	return 0;
}

/* Up to Linux 6.0. */
static uint64_t search_rb_tree(const struct op_linux_view *view, uint64_t node, uint64_t address)
{
	for (unsigned height = 0; node && height < MAX_RB_HEIGHT; height++) {
		uint64_t vma = node - op_linux_at(view, 0, OP_VMA_RB_NODE);

		if (address < op_linux_get(view, vma, OP_VMA_START))
			node = op_linux_get(view, node, OP_RB_LEFT);
		else if (address >= op_linux_get(view, vma, OP_VMA_END))
			node = op_linux_get(view, node, OP_RB_RIGHT);
		else
			return vma;
	}
	return 0;
}

static uint64_t search(const struct op_linux_view *view, struct op_mm mm, uint64_t address)
{
	if (op_linux_has(view, OP_MM_MAPLE_ROOT))
		return search_maple_tree(view, op_linux_get(view, mm.address, OP_MM_MAPLE_ROOT),
					 address);
	return search_rb_tree(view, op_linux_get(view, mm.address, OP_MM_RB_ROOT), address);
}

bool op_mm_find_vma(const struct op_linux_view *view, struct op_mm mm, uint64_t address,
		    struct op_vma *ret)
{
	uint8_t bytes[512];
	uint64_t vma = search(view, mm, address);
	size_t size = OP_MIN(op_linux_size(view, OP_VMA_STRUCT), sizeof(bytes));

	/* In one piece, so that its fields are of one moment, and none is 0 for being unreadable.
	 */
	if (!vma || op_guest_memory_read(view->memory, vma, bytes, size) < size)
		return false;

	const struct op_linux_layout *layout = view->layout;
	struct op_cursor copy = op_cursor_of(bytes, size);

	*ret = (struct op_vma){
		.start = op_linux_get_from(layout, copy, OP_VMA_START),
		.end = op_linux_get_from(layout, copy, OP_VMA_END),
		.file = op_linux_get_from(layout, copy, OP_VMA_FILE),
		.offset = op_linux_get_from(layout, copy, OP_VMA_PAGE_OFFSET) * OP_GUEST_PAGE_SIZE,
		.is_executable = op_linux_get_from(layout, copy, OP_VMA_FLAGS) & VM_EXEC,
	};
	return op_linux_get_from(layout, copy, OP_VMA_MM) == mm.address && ret->start <= address &&
	       address < ret->end;
}
