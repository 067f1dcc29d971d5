// SPDX-License-Identifier: GPL-3.0-or-later
/* Decides which samples of a slice a specification selects. */
#pragma once

#include "pp/profile/loading.h"
#include "pp/profile/profile.h"
#include "pp/profile/spec.h"

struct op_selector {
	const struct op_spec *spec;
	const struct op_loading *loading;
	/* The values of the tags that name images, with relative ones as full paths too. */
	struct op_words patterns[OP_NR_TAGS];
	struct op_arena arena;

	/* What the tags say of the tables of the slice at hand. */
	const struct op_slice *slice;
	bool events[UINT8_MAX + 1];
	uint32_t *image_tags; /* by image: bit N is set if the values of tag N name it */
	uint8_t *cgroups;     /* by string, once it has been asked */
	struct op_label *labels;
	struct op_strings strings;
};

/* Fills the zeroed @selector, which borrows the rest and must be freed even on failure. */
op_must_check struct op_error *op_selector_init(struct op_selector *selector,
						const struct op_spec *spec,
						const struct op_loading *loading);
void op_selector_free(struct op_selector *selector);

/* The questions below are about the samples of @slice from now on. */
op_must_check struct op_error *op_selector_enter(struct op_selector *selector,
						 const struct op_slice *slice);

/* By all but where it was taken: the event, domain, cgroup, CPU and thread. */
bool op_selector_wants_context(struct op_selector *selector, const struct op_sample *sample);
/* By its image and its application. */
bool op_selector_wants_place(const struct op_selector *selector, const struct op_sample *sample);
