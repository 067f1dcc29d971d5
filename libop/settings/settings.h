// SPDX-License-Identifier: GPL-3.0-or-later
/* What to record and where: the settings of opcontrol, oprofiled and operf. */
#pragma once

#include "libop/events/spec.h"
#include "libop/store/slice.h"
#include "libutil/arena.h"
#include "libutil/vec.h"

#define OP_DEFAULT_SESSION_DIR "/var/lib/oprofile"

enum op_source_choice {
	OP_CHOOSE_AUTO,
	OP_CHOOSE_PERF,
	OP_CHOOSE_XENOPROF,
	OP_CHOOSE_XEN_TIMER,
};

enum op_unwind {
	OP_UNWIND_FP,
	OP_UNWIND_DWARF,
};

typedef OP_VEC(const char *) op_words;

/* Strings live in @arena. Paths are absolute. NULL, 0 or an empty list means "not set". */
struct op_settings {
	const char *session_dir; /* always set */
	const char *session_group;
	uint64_t max_size, max_age_s; /* of the current profile; 0 for no bound */

	enum op_source_choice source;
	struct op_event_spec events[OP_MAX_EVENTS];
	size_t nr_events;
	bool unsafe_counts; /* let xenoprof take counts below its safe minimum */
	unsigned separate;  /* enum op_separate */
	unsigned callgraph; /* the most callers to keep */
	enum op_unwind unwind;
	op_words image_filter;
	uint64_t buffer_size, buffer_watershed, cpu_buffer_size; /* in samples */

	const char *vmlinux;
	bool no_vmlinux;
	uint64_t kernel_start, kernel_end;
	const char *xen;
	uint64_t xen_start, xen_end;
	op_words passive_domains; /* ids, names or "all" */
	op_words passive_images;  /* FILE, paired by position, or DOMAIN=FILE */
	op_words active_domains;  /* ids or names */

	struct op_arena arena;
};

void op_settings_init(struct op_settings *settings);
void op_settings_free(struct op_settings *settings);

/*
 * Applies one option, named by its long spelling or an alias, without dashes: "vmlinux",
 * "domains". @value is NULL for a flag. Each "event" adds to the list.
 */
op_must_check struct op_error *op_settings_set(struct op_settings *settings, const char *option,
					       const char *value);
