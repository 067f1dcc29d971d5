// SPDX-License-Identifier: GPL-3.0-or-later
/* A program of either class that has just the symbols that a test gives it. */
#pragma once

#include <elf.h>

#include "libutil/buffer.h"

/* The pages of the file. The symbols and their names follow the code, and each begin a page. */
#define MADE_UP_CODE 0x1000
#define MADE_UP_CODE_SIZE 0x20000
#define MADE_UP_SYMBOLS (MADE_UP_CODE + MADE_UP_CODE_SIZE)

struct made_up_symbol {
	const char *name;
	uint32_t offset, size; /* in the file */
	uint8_t info;
};

#define GLOBAL_FUNCTION ELF64_ST_INFO(STB_GLOBAL, STT_FUNC)
#define LOCAL_FUNCTION ELF64_ST_INFO(STB_LOCAL, STT_FUNC)

/* Its build-id is the four bytes of @build_id. It has no .symtab if @count is 0. */
struct op_buffer make_up_elf(bool is_wide, uint32_t build_id, const struct made_up_symbol *symbols,
			     size_t count);
