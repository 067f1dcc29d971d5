// SPDX-License-Identifier: GPL-3.0-or-later
/* How a profile is to be read: from where, and with how much detail. */
#pragma once

#include "pp/profile/function_filter.h"
#include "pp/profile/labels.h"

enum op_merge {
	OP_MERGE_CPU = 1,
	OP_MERGE_TID = 2,
	OP_MERGE_TGID = 4,
	OP_MERGE_UNIT_MASK = 8,
};

/* How much of each stack an output needs. What is not loaded costs no memory and is not named. */
enum op_depth {
	OP_WITH_LEAVES,
	OP_WITH_STACKS,
	OP_WITH_ARCS, /* the stacks, and the OP_SAMPLE_ARC pairs of old recordings */
};

struct op_loading {
	const char *session_dir; /* NULL for the default */
	const char *root;	 /* NULL, or where the recorded machine's files are now */
	enum op_depth depth;
	enum op_domain_labels labels;
	struct op_grouping grouping;
	uint32_t merge; /* enum op_merge */
	uint32_t keys;	/* the output groups by these, so they stay apart whatever @merge says */
	bool keys_are_optional; /* its reader chooses among those that were recorded */
	bool with_times;	/* the samples keep their seconds: see timing.h */
	struct op_function_filter *functions; /* NULL lets all through */
	bool also_classic_labels; /* a specification may say pvmlinux2-syms whatever @labels is */
	bool exclude_dependent;
	bool as_sampled;      /* samples are not made to add up to Xen's CPU time */
	bool with_all_events; /* also those that are shown only on request */
	/* For flames: an exit's reason, or whom a wait was behind, is the innermost frame. */
	bool with_causes;
	/* For outputs that know only counts: a wait has a sample for each microsecond. */
	bool samples_waits;
	bool without_idle_threads; /* their waits are left out */
	bool reads_finest;	   /* no merged slice stands for finer ones that are still there */
	bool by_beginning;	   /* see struct op_query */
	bool with_service; /* "domain:" also keeps what others did on that domain's behalf */
};
