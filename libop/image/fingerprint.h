// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What tells apart two builds that have one build-id. A linker can be given any id, and the one
 * that GNU ld computes leaves the names in .symtab out.
 *
 * A fingerprint has a part for each thing that stripping can take away. So a stripped twin and a
 * split debug file agree with the whole file in every part that they still have.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The most that is read of a symbol table and its strings together. */
#define OP_FINGERPRINT_TABLE_MB 16

/* These numbers are stored, and so is what each part hashes: add parts, and change none. */
enum op_fingerprint_part {
	OP_PART_LAYOUT = 0,  /* the addresses and sizes of the sections of code */
	OP_PART_OFFSETS = 1, /* where those lie in the file */
	OP_PART_CODE = 2,    /* their bytes and Go's table of names; of large ones, a sample */
	OP_PART_DYNAMIC = 3, /* the code that .dynsym exports, and the names that it imports */
	OP_PART_GLOBALS = 4, /* the code symbols in .symtab that are not local, in any order */
	OP_PART_LOCALS = 5,  /* the local ones */
	OP_PART_MINIDEBUG = 6,
	OP_PART_LINES = 7, /* a sample of .debug_line and .debug_str, unless they are packed */
	/* The rest are no hashes. */
	OP_PART_LINK_CRC = 8, /* what .gnu_debuglink says of the debug file */
	OP_PART_NR_GLOBALS = 9,
	OP_PART_NR_LOCALS = 10,
	OP_PART_UNREAD = 11, /* 1 if a symbol table was over the limit */
	OP_PART_STAMP = 12,  /* of the inode that was read, not of its contents: see stamp.h */
	OP_NR_PARTS
};

/* A part that the file lacks is 0. A zeroed one says nothing, and contradicts none. */
struct op_fingerprint {
	uint32_t parts[OP_NR_PARTS];
};

/* Takes bounded work and memory, whatever the file. What cannot be read is left out. */
struct op_fingerprint op_fingerprint_of_file(int fd);

/* The stamps need not be. */
static inline bool op_fingerprint_equal(const struct op_fingerprint *a,
					const struct op_fingerprint *b)
{
	for (int i = 0; i < OP_NR_PARTS; i++)
		if (i != OP_PART_STAMP && a->parts[i] != b->parts[i])
			return false;
	return true;
}

/* Whether it covers every symbol that its file has. */
static inline bool op_fingerprint_is_whole(const struct op_fingerprint *fingerprint)
{
	return fingerprint->parts[OP_PART_LAYOUT] && !fingerprint->parts[OP_PART_UNREAD];
}

/* Whether both have @part, and not the same. */
static inline bool op_fingerprints_differ(const struct op_fingerprint *a,
					  const struct op_fingerprint *b,
					  enum op_fingerprint_part part)
{
	return a->parts[part] && b->parts[part] && a->parts[part] != b->parts[part];
}

/* What shows that the two are of different builds, as in "other code"; or NULL if nothing does. */
const char *op_fingerprint_conflict(const struct op_fingerprint *a, const struct op_fingerprint *b);

/* One number for all parts but the stamp, or 0 for none. It is stored, in the names of files. */
uint64_t op_fingerprint_digest(const struct op_fingerprint *fingerprint);
