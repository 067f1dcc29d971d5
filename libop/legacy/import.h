// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Turns old sample files into a slice. One file says only part of what is known of the images that
 * it names, so survey every file first, and then add each.
 */
#pragma once

#include "libop/legacy/name.h"
#include "libop/legacy/samples.h"
#include "libop/store/slice.h"
#include "libutil/map.h"
#include "libutil/notifier.h"

/* Set the first two and zero the rest. */
struct op_legacy_import {
	const char *folder; /* the tree's absolute path; NULL to look for no JIT symbols */
	const struct op_notifier *notifier;

	struct op_slice *slice; /* from the first survey on; its only domain is 0 */
	struct op_map files;	/* what is known of each path, by its number in the slice */
	struct op_arena arena;
};

void op_legacy_import_free(struct op_legacy_import *import);

op_must_check struct op_error *op_legacy_survey(struct op_legacy_import *import,
						const struct op_legacy_name *name,
						const struct op_legacy_samples *samples);

op_must_check struct op_error *op_legacy_add(struct op_legacy_import *import,
					     const struct op_legacy_name *name,
					     struct op_legacy_samples samples);
