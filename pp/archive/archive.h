// SPDX-License-Identifier: GPL-3.0-or-later
/* An archive: a profile and its binaries, laid out so that `archive:DIR` finds them all. */
#pragma once

#include "pp/profile/profile.h"

struct op_copy {
	struct op_rooted_path from;
	const char *to;	   /* below the archive */
	bool listed;	   /* not a second copy of a file, nor one of OProfile's loss counters */
	bool is_excerpted; /* a segment, of which selection.h writes a part instead */
};

/* Set the first member and zero the rest. */
struct op_archive {
	bool is_selective; /* it is to tell nothing of the samples that were not selected */
	OP_VEC(struct op_copy) copies;
	struct op_words profiles;	/* their folders, below the archive */
	struct op_strings destinations; /* numbered as @copies are */
	struct op_strings sources;
	OP_VEC(int) pins; /* so that merging leaves what is to be copied: see op_profile_pin() */
	struct op_arena arena;
};

/* Works out what to copy for @profile, which must be named with lines and outlive the plan. */
op_must_check struct op_error *op_archive_plan(struct op_archive *archive,
					       const struct op_profile *profile);

/* Refuses "/", and a @folder that has a profile of the same name. A new @folder is private. */
op_must_check struct op_error *op_archive_write(const struct op_archive *archive,
						const char *folder);
void op_archive_free(struct op_archive *archive);
