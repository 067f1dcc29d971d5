// SPDX-License-Identifier: GPL-3.0-or-later
/* The one model that every output is built on: selected samples, merged and named. */
#pragma once

#include "pp/symbols/names.h"

#define OP_NO_SYMBOLS "(no symbols)"

enum op_domain_labels {
	OP_LABELS_CLASSIC, /* pvmlinux2-syms */
	OP_LABELS_ID,	   /* domain2-kernel */
	OP_LABELS_NAME,	   /* web01-kernel */
};

/* What reports call an image. Unescaped, and interned: equal labels are equal pointers. */
struct op_label {
	const char *brief;
	const char *full; /* with its path */
};

/* The selected samples of one stored slice, for one event and domain. */
struct op_moment {
	uint64_t start_ns, end_ns;
	uint32_t event, domain;
	uint64_t count;
};

struct op_profile {
	/* No guide event is left in it: stale samples have been shared out where that is possible.
	 */
	struct op_slice *data;
	OP_VEC(struct op_moment) timeline; /* oldest first */
	struct op_label *labels;	   /* by image */
	struct op_names *names;		   /* NULL until op_profile_name() */
	/*
	 * By function: the first one with the same full label and name and address, which stands
	 * for all of them. One binary is several images when it was recorded in several boots.
	 */
	uint32_t *representative;
	struct op_strings strings;
};

/* A profile of all the samples in @slice, which it copies. */
op_must_check struct op_error *op_profile_of_slice(const struct op_slice *slice,
						   enum op_domain_labels labels,
						   struct op_profile **ret);
void op_profile_free(struct op_profile *profile);
OP_DEFINE_CLEANUP(struct op_profile, op_profile_free)

op_must_check struct op_error *op_profile_name(struct op_profile *profile,
					       const struct op_naming *naming,
					       const struct op_notifier *notifier);

/*
 * Who was running, for outputs that group by application whatever was separated: the program, else
 * the kernel thread, else the sampled image.
 */
struct op_label op_profile_application(const struct op_profile *profile,
				       const struct op_sample *sample);
