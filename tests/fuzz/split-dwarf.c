// SPDX-License-Identifier: GPL-3.0-or-later
/* A .dwo file or a package: its index, and the ranges of the entries of one unit. */
#include <sys/mman.h>

#include "libutil/file.h"
#include "pp/symbols/split_ranges.h"
#include "tests/fuzz/harness/fuzz.h"

#define MAX_DEPTH 16

static void walk(const struct op_skeleton *skeleton, const struct op_split_file *file,
		 Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;

	if (depth == MAX_DEPTH || dwarf_child(parent, &die))
		return;
	do {
		struct op_split_ranges ranges = { 0 };
		uint64_t start, end;

		while (op_split_ranges_next(&ranges, skeleton, file, &die, &start, &end))
			continue;
		walk(skeleton, file, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

/* The input is the unit's id, its version of DWARF in a byte, and the file. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_cursor in = op_cursor_of(data, size);
	struct op_skeleton skeleton = { .address_size = 8, .offset_size = 4 };
	op_autoobject struct op_object *object = NULL;
	op_cleanup(op_split_file_close) struct op_split_file file = { 0 };
	int fd = memfd_create("split", MFD_CLOEXEC);

	skeleton.id = op_cursor_u64(&in);
	skeleton.version = op_cursor_u8(&in);
	skeleton.addresses = skeleton.ranges = in;
	FUZZ_CHECK(fd >= 0 && op_file_write(fd, in.at, in.left));
	if (!op_failed(op_object_adopt(fd, "split", &object)) &&
	    !op_failed(op_split_file_open(&file, object)) &&
	    op_split_file_select(&file, skeleton.id))
		walk(&skeleton, &file, &file.unit, 0);
	return 0;
}
