// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What the recorder has learned of generated code after it wrote the slices that have the code.
 * A runtime may name its code long after running it. Slices are never changed on disk, so these
 * amendments follow them, and the reader applies them.
 */
#pragma once

#include "libop/store/segment.h"
#include "libop/store/slice.h"
#include "libutil/notifier.h"

/* Of one chunk. With names of the recorder's greatest length, they are well within its size. */
#define OP_MAX_LATE_NAMES 16384

#define OP_HINDSIGHT_NOTE                                                                   \
	"some generated code was named by a JIT map that was written after it ran: if the " \
	"runtime replaced code in between, its samples have the name of the replacement"

/* A generated function, at its run-time addresses. */
struct op_code_name {
	uint64_t start, end;
	const char *text;
};

/* Its symbol in the anonymous @image of @slice. OP_NONE when out of memory. */
uint32_t op_code_name_symbol(const struct op_code_name *name, struct op_slice *slice,
			     uint32_t image);

/* The same, but it adds nothing, and gives OP_NONE if the slice lacks the symbol. */
uint32_t op_code_name_find(const struct op_code_name *name, const struct op_slice *slice,
			   uint32_t image);

/* Stands for @text in an amendment. Only "", which is no name, gives 0. */
uint64_t op_code_name_hash(const char *text);

/* The numbers are stored. */
enum op_late_kind {
	OP_LATE_NAME = 0,
	OP_LATE_HINDSIGHT = 1, /* a name that calls for OP_HINDSIGHT_NOTE */
	OP_LATE_REASON = 2,    /* the text says why the process's code lacks names; @address is 0 */
	OP_NR_LATE_KINDS
};

struct op_late_name {
	enum op_late_kind kind;
	uint32_t pid;
	uint64_t first_ns, last_ns; /* it is for the slices that start at these times or between */
	uint64_t address;
	uint64_t was;		  /* the hash of the name that is replaced */
	struct op_code_name name; /* a text of "" takes the name away */
	uint64_t segment;	  /* the number of the one that it was read from; not stored */
};

/* A zeroed list is empty. */
struct op_late_names {
	OP_VEC(struct op_late_name) list; /* oldest first */
	struct op_strings texts;
	struct op_index index;
};

void op_late_names_free(struct op_late_names *names);

/* Copies the text. False when out of memory. */
op_must_check bool op_late_names_add(struct op_late_names *names, struct op_late_name name);

/* Appends the payload for as many as a chunk takes, from number @first on, and describes it. */
op_must_check struct op_error *op_late_names_encode(const struct op_late_names *names, size_t first,
						    struct op_buffer *out, struct op_chunk *ret);

/* Adds to @names those of a payload in the segment with the number @segment. */
op_must_check struct op_error *op_late_names_decode(const void *bytes, size_t size,
						    uint64_t segment, struct op_late_names *names);

/*
 * Adds those of a segment in @dir that are for slices which start before @before_ns. Damage is a
 * warning, which calls the profile @folder.
 */
op_must_check struct op_error *op_late_names_read(int dir, struct op_segment_id id,
						  uint64_t before_ns, const char *folder,
						  const struct op_notifier *notifier,
						  struct op_late_names *names);

/*
 * Amends the generated code of the recorder's own machine in @slice, which has had the names of the
 * segments up to number @named already. False when out of memory.
 *
 * A merged slice cannot tell its times apart. It takes the amendments for any of them, and where
 * those disagree the code has no name.
 */
op_must_check bool op_late_names_apply(const struct op_late_names *names, uint64_t named,
				       struct op_slice *slice);
