// SPDX-License-Identifier: GPL-3.0-or-later
/* The walk over a profile's named stacks, and the words that all exports use for what it finds. */
#pragma once

#include "libutil/buffer.h"
#include "pp/profile/profile.h"

/* Outermost frames of their own, in the formats that have no other way to say so. */
#define OP_MARK_ESTIMATED "[estimated]"
#define OP_MARK_TRUNCATED "[truncated]"

/* A function on a stack. A frame is several steps where functions are inlined. */
struct op_step {
	uint32_t frame;
	uint32_t function; /* a representative one */
	bool is_outermost; /* of its frame: the function that any others are inlined into */
};

struct op_trace {
	const struct op_sample *sample;
	OP_VEC(struct op_step) steps; /* innermost first; never empty */
};

/* @trace is borrowed for the call. An error ends the walk. */
typedef struct op_error *op_trace_visitor(void *arg, const struct op_trace *trace);

/* Whether @sample counts towards the totals of its profile. */
static inline bool op_sample_is_counted(const struct op_sample *sample)
{
	return !op_sample_is_empty(sample) && !(sample->key.flags & OP_SAMPLE_ARC);
}

/* Whether others of its event have a duration, and its own is not known. */
static inline bool op_sample_is_untimed(const struct op_slice *slice,
					const struct op_sample *sample)
{
	return !sample->weight &&
	       slice->events.items[sample->key.event].unit == OP_UNIT_NANOSECONDS;
}

/* Visits each sample of the named @profile that is counted. */
op_must_check struct op_error *op_walk(const struct op_profile *profile, op_trace_visitor *visit,
				       void *arg);

/* The events that the walk will meet, in the profile's order. */
struct op_walked_events {
	unsigned count;
	uint8_t event[UINT8_MAX + 1];  /* by column */
	uint8_t column[UINT8_MAX + 1]; /* by event */
};

struct op_walked_events op_walk_events(const struct op_profile *profile);

/* The mode in which the code of @image runs; unknown for addresses that were not placed. */
enum op_mode op_image_mode(const struct op_image *image);

/* These append unescaped text. */

/* Its name; for unnamed code, the image in brackets. */
void op_put_function_title(struct op_buffer *out, const struct op_profile *profile,
			   uint32_t function);
/* Its name, with the rest of its specification if another of @events has that name too. */
void op_put_event_title(struct op_buffer *out, const struct op_slice *slice,
			const struct op_walked_events *events, unsigned column);
