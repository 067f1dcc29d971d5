// SPDX-License-Identifier: GPL-3.0-or-later
/* A look for one file, through many places. Once it is over, further tries do nothing. */
#pragma once

#include "libutil/text.h"
#include "pp/symbols/object.h"
#include "pp/symbols/search_state.h"

struct op_hunt {
	struct op_search *search;
	/* Why @candidate is not the file wanted, or NULL. */
	struct op_error *(*object_to)(const struct op_hunt *hunt,
				      const struct op_object *candidate);
	struct op_build_id build_id;
	const struct op_object *binary; /* whose debug file is wanted; or NULL */
	uint32_t crc;			/* of a debug file, if there is no build-id */
	bool needs_dwarf;		/* else a symbol table */
	uint64_t unit_id;		/* that a file of split DWARF must hold */

	struct op_object *found;
	struct op_object *damaged; /* the first that is the one wanted, but not sound */
	bool out_of_memory;
};

/* Hands over what was found, which may be nothing, or a damaged file. */
op_must_check struct op_error *op_hunt_finish(struct op_hunt *hunt, struct op_object **ret);

static inline struct op_span op_folder_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (struct op_span){ path, slash - path } : op_span_of(".");
}

/* Tries @folder/@name on this machine. */
void op_hunt_here(struct op_hunt *hunt, struct op_span folder, const char *name);
/* Tries that absolute path in the archive, below --root, and as it is. */
void op_hunt_everywhere(struct op_hunt *hunt, struct op_span folder, const char *name);
/* Tries it in the root of the image's guest, and nowhere else. */
void op_hunt_in_guest(struct op_hunt *hunt, struct op_span folder, const char *name);
/* Tries a path that follows from the image's own, which holds only on the image's machine. */
void op_hunt_at_home(struct op_hunt *hunt, struct op_span folder, const char *name);

/* Tries the files with the base name @name, anywhere below --image-path. */
void op_hunt_image_path(struct op_hunt *hunt, const char *name);
/* The same for a module, where its guest keeps them. */
void op_hunt_guest_modules(struct op_hunt *hunt, const char *name);

/* These go by the hunt's build-id, or the image's identity. */
void op_hunt_build_id(struct op_hunt *hunt, const char *suffix);
void op_hunt_captured(struct op_hunt *hunt);
void op_hunt_debuginfod(struct op_hunt *hunt, enum op_download what);
