// SPDX-License-Identifier: GPL-3.0-or-later
/* Reads what the files of one image say about its frames. */
#pragma once

#include "pp/symbols/functions.h"
#include "pp/symbols/positions.h"
#include "pp/symbols/search.h"
#include "pp/symbols/unwind_ranges.h"

/* One frame of the image. */
struct op_site {
	uint32_t frame;
	bool linked; /* @address is a link address, and not the frame's offset */
	bool captured;
	uint64_t address;
	struct op_match function;	/* its name is NULL if there is none */
	struct op_unwind_range unnamed; /* the function if it has no name; may be empty */
};

/* Set the first four members and zero the rest. It must not move. */
struct op_resolution {
	const struct op_slice *slice;
	struct op_search search;
	struct op_site *sites; /* borrowed, with only @frame set */
	size_t nr_sites;

	struct op_files files;
	struct op_functions functions;
	struct op_split_search split;
	struct op_addresses line_addresses;
	struct op_positions
		lines; /* of linked sites and their functions; @found is NULL without DWARF */
};

/* Fills the sites, whose names it lends. */
op_must_check struct op_error *op_resolve(struct op_resolution *resolution);
void op_resolution_free(struct op_resolution *resolution);

/* Why names are missing although a file was found, if it is not that it is stripped; or NULL. */
static inline const struct op_error *op_resolution_damage(const struct op_resolution *resolution)
{
	return op_files_damage(&resolution->files) ?: resolution->functions.failure;
}

// NOLINTBEGIN(bugprone-macro-parentheses): @site is a declarator
#define op_site_each(site, resolution)                   \
	for (struct op_site *site = (resolution)->sites; \
	     (site) < (resolution)->sites + (resolution)->nr_sites; (site)++)
// NOLINTEND(bugprone-macro-parentheses)
