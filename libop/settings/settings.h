// SPDX-License-Identifier: GPL-3.0-or-later
/* What to record and where: the settings of opcontrol, oprofiled and operf. */
#pragma once

#include "libop/events/spec.h"
#include "libop/settings/value.h"
#include "libop/store/slice.h"

#define OP_DEFAULT_SESSION_DIR "/var/lib/oprofile"
#define OP_DEFAULT_MAX_SIZE (UINT64_C(1) << 30)
/* The deepest call graph. The sampled address takes one place in a stack. */
#define OP_WHOLE_STACKS (OP_MAX_STACK_DEPTH - 1)

/* How much of a user stack is copied for --unwind=dwarf. The kernel allows no more than the second.
 */
#define OP_DEFAULT_STACK_SIZE 16384
#define OP_LARGEST_STACK_SIZE 65528

enum op_source_choice {
	OP_CHOOSE_AUTO,
	OP_CHOOSE_PERF,
	OP_CHOOSE_XENOPROF,
	OP_CHOOSE_XEN_TIMER,
};

enum op_unwind {
	OP_UNWIND_UNSET, /* see op_settings_unwinder() */
	OP_UNWIND_FP,
	OP_UNWIND_DWARF,
};

/* Which binaries to copy into the profile, besides those that a report could not reach. */
enum op_keeping {
	OP_KEEP_NO_MORE,
	OP_KEEP_RECENT_BUILDS, /* of the next kind, those that have changed lately */
	OP_KEEP_BUILDS,	       /* all that we could overwrite, and that no package owns */
};

/* How far to look into passive domains. Each includes the one before. */
enum op_guest_detail {
	OP_DETAIL_KERNEL = -1,
	OP_DETAIL_PROGRAMS = 0, /* the default */
	OP_DETAIL_STACKS = 1,
};

/* What to take from Xen's trace buffers. */
enum op_xen_trace_choice {
	OP_WANT_EXITS = 1,
	OP_WANT_WAITS = 2,
};

/* Strings live in @arena. Paths are absolute. NULL, 0 or an empty list means "not set". */
struct op_settings {
	const char *session_dir; /* always set */
	const char *session_group;
	uint64_t max_size, max_age_s; /* of the current profile; 0 for no bound */
	bool keep_detail;	      /* its older slices are not merged */

	enum op_keeping keeping; /* operf sets it; it is no option */

	enum op_source_choice source;
	unsigned hz; /* of the events that get no count; operf sets it */
	struct op_event_spec events[OP_MAX_EVENTS];
	size_t nr_events;
	bool unsafe_counts; /* let xenoprof take counts below its safe minimum */
	unsigned separate;  /* enum op_separate */
	unsigned callgraph; /* the most callers to keep */
	enum op_unwind unwind;
	uint64_t stack_size; /* in bytes */
	bool wait;
	op_words image_filter; /* paths and base names, or patterns of either */
	uint64_t buffer_size, buffer_watershed, cpu_buffer_size; /* in samples */

	const char *vmlinux;
	bool no_vmlinux;
	uint64_t kernel_start, kernel_end;
	const char *xen;
	uint64_t xen_start, xen_end;
	op_words passive_domains; /* ids, names or "all" */
	op_words passive_images;  /* FILE, paired by position, or DOMAIN=FILE */
	op_words active_domains;  /* ids or names */
	enum op_guest_detail guest_detail;
	unsigned xen_trace; /* enum op_xen_trace_choice */

	struct op_arena arena;
};

void op_settings_init(struct op_settings *settings);
void op_settings_free(struct op_settings *settings);

/*
 * Applies one option, named by its long spelling or an alias, without dashes: "vmlinux",
 * "domains". @value is NULL for a flag. Each "event" adds one spec, or a comma list of them, to
 * the list. The value "none" puts a setting back to its default, and lifts "max-size".
 */
op_must_check struct op_error *op_settings_set(struct op_settings *settings, const char *option,
					       const char *value);

/* Refuses settings that contradict each other, and counts below their minimum. */
op_must_check struct op_error *op_settings_check(const struct op_settings *settings);

/*
 * The most callers that are recorded. Without a depth, --unwind=dwarf and --wait imply whole
 * stacks, and so does --guest-detail=stacks where there are passive domains.
 */
unsigned op_settings_depth(const struct op_settings *settings);
/* The one that was chosen. Else frame pointers for the whole machine's CPU time, and else tables.
 */
enum op_unwind op_settings_unwinder(const struct op_settings *settings, bool is_system_wide);
/* What the kernel is asked for: a multiple of 8. */
uint32_t op_settings_stack_size(const struct op_settings *settings);
/* Samples a second on each busy CPU, for the default event and for those that get no count. */
unsigned op_settings_rate(const struct op_settings *settings, bool is_system_wide);

/* The FILE of a passive image, in place: what follows "DOMAIN=", or all of @entry. */
const char *op_passive_image_file(const char *entry);

/* The words that --source, --unwind, --guest-detail and --xen-trace take. */
const char *op_source_choice_name(enum op_source_choice source);
const char *op_unwind_name(enum op_unwind unwind);
const char *op_guest_detail_name(enum op_guest_detail detail);
const char *op_xen_trace_name(unsigned xen_trace);
