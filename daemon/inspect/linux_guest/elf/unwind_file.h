// SPDX-License-Identifier: GPL-3.0-or-later
/* libdw takes unwind tables only from an ELF file, so this makes one that has nothing else. */
#pragma once

#include "daemon/inspect/linux_guest/elf/head.h"
#include "daemon/unwind/cfi.h"

struct op_unwind_section {
	void *bytes;
	size_t size;
	uint64_t address;
};

/* From an .eh_frame_hdr, which may be empty, and an .eh_frame. NULL if they are not usable. */
struct op_cfi *op_unwind_file_load(const struct op_elf_head *head,
				   const struct op_unwind_section *index,
				   const struct op_unwind_section *frames);
