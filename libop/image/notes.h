// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds one ELF note with a few bounded reads, so it is safe on any user's file. */
#pragma once

#include "libutil/cursor.h"

/* The most that is read of one run of notes. */
#define OP_NOTES_LIMIT 32768

struct op_note_search {
	const char *owner; /* "GNU" */
	uint32_t type;
	struct op_cursor found; /* the note's contents; valid as long as this and the input are */
	uint8_t scratch[OP_NOTES_LIMIT];
};

/* In a little-endian ELF file of either class, open or in memory, or in a bare run of notes. */
bool op_note_find_in_file(int fd, struct op_note_search *search);
bool op_note_find_in_elf(const void *bytes, size_t size, struct op_note_search *search);
bool op_note_find_in_run(const void *bytes, size_t size, struct op_note_search *search);
