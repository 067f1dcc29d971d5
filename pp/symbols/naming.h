// SPDX-License-Identifier: GPL-3.0-or-later
/* How frames are to be named: where files are looked for, and what is read from them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "pp/symbols/demangle.h"

/* What one --guest-root says. */
struct op_given_root {
	const char *guest, *folder;
};

struct op_naming {
	/* Where files are looked for. Lists end with NULL, and any pointer may be NULL. */
	const char *root;
	const char *archive;
	const char *const *image_path;
	const char *const *profile_folders; /* for their captured binaries */
	const struct op_given_root *guest_roots;
	size_t nr_guest_roots;
	bool debuginfod;

	enum op_demangle demangle;
	bool lines;
	bool inlines;
	bool all_files;	     /* with @lines: find also the files that only @inlines would read */
	bool splits_unnamed; /* into the functions that the unwind tables tell */
	bool names_only;     /* addresses will not be shown, so a kernel's file need not be read */
};
