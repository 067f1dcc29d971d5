// SPDX-License-Identifier: GPL-3.0-or-later
/* The one model that every output is built on: selected samples, merged and named. */
#pragma once

#include "pp/profile/clock_check.h"
#include "pp/profile/idle_threads.h"
#include "pp/profile/keys.h"
#include "pp/profile/labels.h"
#include "pp/profile/traced.h"
#include "pp/profile/words.h"
#include "pp/symbols/names.h"

#define OP_NO_SYMBOLS "(no symbols)"

/* The selected samples of one stored slice, for one event and domain. */
struct op_moment {
	uint64_t start_ns, end_ns;
	uint32_t event, domain;
	uint64_t count;
};

/* Of one domain, over the slices in which its samples should add up to its CPU time. */
struct op_coverage {
	uint64_t cpu_ns, unsampled_ns;
	uint64_t unshown_ns; /* unsampled time that is selected, but fits no column */
};

struct op_profile {
	/*
	 * For reading only. Each event has samples and is a column of its own, and none is a guide:
	 * stale samples have been shared out where that is possible. Samples may have equal keys.
	 */
	struct op_slice *data;
	OP_VEC(struct op_moment) timeline; /* oldest first */
	struct op_image_labels *labels;	   /* by image */
	struct op_coverage *coverage;	   /* by domain; NULL if none has any */
	op_clock_checks clock_checks;
	op_traced_table traced;
	struct op_thread_waits thread_waits; /* also of those that were left out as idle */
	uint64_t surplus;		     /* dom0's samples beyond its CPU time, left out */
	struct op_names *names;		     /* NULL until op_profile_name() */
	/*
	 * By function: the first one with the same full labels and name and address, which stands
	 * for all of them. One binary is several images when it was recorded in several boots.
	 */
	uint32_t *representative;
	struct op_grouping grouping;
	struct op_words folders; /* those that were read */
	const char *archive;	 /* the one that they lie in, or NULL */
	bool had_samples;	 /* before any were selected */
	uint32_t recorded_keys;	 /* of those that were asked for, the ones that some slice has */
	/* By key: the samples that its tag left out only because their recording did not keep it.
	 */
	uint64_t lacking[OP_NR_KEYS];
	struct op_words passed_over; /* names of the events that are shown only on request */
	struct op_strings strings;

	/* Only if it was loaded with times. */
	uint32_t step;			       /* the seconds that a tick of @data covers */
	OP_VEC(struct op_time_range) recorded; /* the runs of slices that were read */
};

void op_profile_free(struct op_profile *profile);
OP_DEFINE_CLEANUP(struct op_profile, op_profile_free)

/* Supplies the archive and the folders of @naming itself. */
op_must_check struct op_error *op_profile_name(struct op_profile *profile,
					       const struct op_naming *naming,
					       const struct op_notifier *notifier);

/*
 * Who was running, for outputs that group by application whatever was separated: the program, else
 * the kernel thread, else the sampled image.
 */
struct op_label op_profile_application(const struct op_profile *profile,
				       const struct op_sample *sample);

/* Whether the source of @sample can see Xen, so that 0 % in Xen would be a measurement. */
static inline bool op_sample_sees_xen(const struct op_sample *sample)
{
	return sample->key.source == OP_SOURCE_XENOPROF;
}

/* Zeroed if nothing was traced of @domain. */
static inline struct op_traced_sums op_profile_traced(const struct op_profile *profile,
						      size_t domain)
{
	return domain < profile->traced.count ? profile->traced.items[domain]
					      : (struct op_traced_sums){ 0 };
}

/* Whether any sample has a caller. */
bool op_profile_has_stacks(const struct op_profile *profile);

/*
 * Whether equal names in different guests are different things. A diff of one domain against
 * another is there to compare them. @baseline may be NULL.
 */
bool op_profiles_part_guests(const struct op_profile *profile, const struct op_profile *baseline);

/* The label of the row that text reports file @image under, when it is on @sample's stack. */
static inline struct op_label op_profile_owner(const struct op_profile *profile,
					       const struct op_sample *sample, uint32_t image)
{
	if (!op_is_guest(profile->data, sample->key.domain))
		image = op_owner_of(profile->data, profile->grouping, &sample->key, image);
	return profile->labels[image].row;
}

/* The image in which @sample was taken. */
static inline uint32_t op_sample_image(const struct op_slice *slice, const struct op_sample *sample)
{
	return slice->frames.items[op_sample_frame(slice, sample)].image;
}

static inline const char *op_function_label(const struct op_function *function)
{
	return function->name ?: function->placeholder ?: OP_NO_SYMBOLS;
}

/*
 * Whether one of @globs matches its name, demangled or raw. All unnamed code answers to
 * OP_NO_SYMBOLS, and to its placeholder only if the pattern has a "+" or "0x".
 */
bool op_function_answers_to(const struct op_function *function, const struct op_words *globs);
