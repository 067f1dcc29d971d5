// SPDX-License-Identifier: GPL-3.0-or-later
/* The column groups of a text report: one for each event, CPU, process or thread. */
#pragma once

#include "pp/profile/profile.h"

/* How the message of the error for two varying axes begins. It has several lines, all escaped. */
#define OP_AXIS_CONFLICT "Already displaying results for parameter "

enum op_axis {
	OP_AXIS_EVENT,
	OP_AXIS_TGID,
	OP_AXIS_TID,
	OP_AXIS_CPU,
	OP_NR_AXES
};

struct op_column {
	uint32_t at[OP_NR_AXES]; /* an event of the profile, and numbers; OP_NONE where merged */
};

struct op_columns {
	const struct op_profile *profile;
	enum op_axis axis;
	bool spans[OP_NR_AXES];	       /* the columns differ along it */
	OP_VEC(struct op_column) list; /* never empty; rows sort on the first */
};

/* Fills the zeroed @columns, which borrow @profile. Only one axis may vary. */
op_must_check struct op_error *op_columns_build(struct op_columns *columns,
						const struct op_profile *profile);
/* The same with a column for each event and CPU, and none for threads. */
op_must_check struct op_error *op_columns_build_classes(struct op_columns *columns,
							const struct op_profile *profile);
void op_columns_free(struct op_columns *columns);

/* The column of a sample of @profile. For the old side of a diff there may be none: OP_NONE. */
uint32_t op_columns_find(const struct op_columns *columns, const struct op_profile *profile,
			 const struct op_sample *sample);

/* The event of @data that a diff compares with event @id of its @other_side, or OP_NONE. */
uint32_t op_event_counterpart(const struct op_slice *data, const struct op_slice *other_side,
			      uint32_t id);

/* Appends "EVENT:COUNT", "cpu:N" or the like. Escaped. */
void op_columns_title(const struct op_columns *columns, size_t column, struct op_buffer *out);

/* Appends "CPU: ...", "Counted ..." and the rest, each line led by @lead. Escaped. */
void op_columns_header(const struct op_columns *columns, const char *lead, struct op_buffer *out);

/* Whether nothing but one timer was sampled. */
bool op_profile_is_timer_mode(const struct op_profile *profile);
