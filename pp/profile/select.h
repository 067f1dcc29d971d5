// SPDX-License-Identifier: GPL-3.0-or-later
/* Decides which samples of a slice a specification selects. */
#pragma once

#include "libutil/map.h"
#include "pp/profile/loading.h"
#include "pp/profile/profile.h"
#include "pp/profile/spec.h"

/* For each of an image's labels: bit N is set if the values of tag N name it. */
struct op_image_tags {
	uint32_t row, own;
};

struct op_selector {
	const struct op_spec *spec;
	const struct op_loading *loading;
	/* The values of the tags that name images, with relative ones as full paths too. */
	struct op_words patterns[OP_NR_TAGS];
	uint32_t keys;				   /* op_spec_keys() */
	const struct op_words *values[OP_NR_KEYS]; /* of each key's tag */
	struct op_arena arena;

	/* What the tags say of the tables of the slice at hand. */
	const struct op_slice *slice;
	bool events[UINT8_MAX + 1];
	bool passed_over[UINT8_MAX + 1]; /* by event: it would be shown only if it were named */
	uint32_t recorded_keys;		 /* of those that are selected or grouped by */
	bool *frames; /* by frame, whether its function is wanted; NULL if all are */
	struct op_map
		verdicts[OP_NR_KEYS]; /* on the texts that have been asked, by their address */
	struct op_image_tags *image_tags;
	struct op_image_labels *labels;
	struct op_strings strings;
};

/* Fills the zeroed @selector, which borrows the rest and must be freed even on failure. */
op_must_check struct op_error *op_selector_init(struct op_selector *selector,
						const struct op_spec *spec,
						const struct op_loading *loading);
void op_selector_free(struct op_selector *selector);

/* Whether the selection can leave out some of a domain's work, and keep the rest. */
bool op_selector_narrows_domains(const struct op_selector *selector);

/* The questions below are about the samples of @slice from now on. */
op_must_check struct op_error *op_selector_enter(struct op_selector *selector,
						 const struct op_slice *slice);

/* The keys of tasks and CPUs that tags select by, and without which the slice has no match. */
uint32_t op_selector_lacks(const struct op_selector *selector);

/* By its event, domain, CPU, mode and labels. */
bool op_selector_wants_context(struct op_selector *selector, const struct op_sample *sample);
/* By its process, thread and cgroup. */
bool op_selector_wants_task(struct op_selector *selector, const struct op_sample *sample);
/* By its function, its image and its application. */
bool op_selector_wants_place(const struct op_selector *selector, const struct op_sample *sample);
