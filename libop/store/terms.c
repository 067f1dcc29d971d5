// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/terms.h"

#include <assert.h>

#define OTHER "other"
#define LONGEST_NAME 32
#define KEPT_NOW "OProfile dropped such samples, so record again"

static_assert(OP_NR_SOURCES == OP_FIRST_SPARE_SOURCE + OP_NR_SOURCE_CLASSES * OP_SPARES_PER_CLASS,
	      "each class of source needs its spare numbers");
static_assert(OP_NR_OUTCOMES == OP_FIRST_SPARE_OUTCOME + OP_CLASS_TAKEN * OP_SPARES_PER_CLASS,
	      "each class of outcome but the last two needs its spare numbers");

static const struct op_term sources[OP_FIRST_SPARE_SOURCE] = {
	[OP_SOURCE_PERF] = { "perf", .class_id = OP_CLASS_SINGLE_SAMPLES },
	[OP_SOURCE_XENOPROF] = { "xenoprof", .class_id = OP_CLASS_SINGLE_SAMPLES },
	[OP_SOURCE_XEN_TIMER] = { "xen-timer", .class_id = OP_CLASS_LOOKS },
	[OP_SOURCE_OPROFILE] = { "oprofile", .class_id = OP_CLASS_SINGLE_SAMPLES },
	[OP_SOURCE_XENTRACE] = { "xentrace", .class_id = OP_CLASS_TRACED },
	[OP_SOURCE_SWITCHES] = { "switches", .class_id = OP_CLASS_TRACED },
};

static const struct op_term outcomes[OP_FIRST_SPARE_OUTCOME] = {
	[OP_TAKEN] = { "taken", OP_CLASS_TAKEN, "taken", NULL },
	[OP_STORED] = { "stored", OP_CLASS_STORED, "stored", NULL },
	[OP_LOST_OVERFLOW] = { "overflow", OP_CLASS_LOST, "buffer overflow",
			       "raise the event's count, or with perf the --cpu-buffer-size" },
	[OP_LOST_MALFORMED] = { "malformed", OP_CLASS_LOST, "malformed record",
				"see the log, and report it if it recurs" },
	[OP_LOST_UNREADABLE] = { "unreadable", OP_CLASS_LOST, "vCPU not caught at work",
				 "give dom0 a physical CPU that the guest does not use" },
	[OP_LOST_WRITE] = { "write", OP_CLASS_LOST, "write error",
			    "make room in the session directory, lower --max-size, or use a disk "
			    "that keeps up" },
	[OP_DISCARDED_IDLE] = { "idle", OP_CLASS_DISCARDED, "idle", NULL },
	[OP_DISCARDED_FILTER] = { "filter", OP_CLASS_DISCARDED, "filtered out", NULL },
	[OP_DISCARDED_COUNTER] = { "counter", OP_CLASS_DISCARDED, "unused counter", NULL },
	[OP_DISCARDED_FOREIGN] = { "foreign", OP_CLASS_DISCARDED, "unidentified guest", NULL },
	[OP_THROTTLED] = { "throttled", OP_CLASS_INCIDENT, "throttled",
			   "raise the event's count, or the sysctl "
			   "kernel.perf_event_max_sample_rate" },
	[OP_MISSED_RECORDS] = { "records", OP_CLASS_INCIDENT, "missed task records",
				"raise --cpu-buffer-size" },
	[OP_LOST_TRACE] = { "trace", OP_CLASS_LOST, "trace records dropped",
			    "if the buffers were full, use --xen-trace=waits or a larger "
			    "tbuf_size" },
	[OP_DISCARDED_THINNED] = { "thinned", OP_CLASS_DISCARDED, "thinned to the count", NULL },
	[OP_LOST_BEHIND] = { "behind", OP_CLASS_LOST, "the recorder fell far behind",
			     "look for a slow file system, or raise the event's count" },
	[OP_LOST_NO_MAPPING] = { "mapping", OP_CLASS_LOST, "no mapping at the address", KEPT_NOW },
	[OP_LOST_NO_KERNEL_IMAGE] = { "kernel-image", OP_CLASS_LOST,
				      "kernel address outside the kernel and its known modules",
				      KEPT_NOW },
	[OP_LOST_NO_PROCESS] = { "process", OP_CLASS_LOST, "no known process or address space",
				 KEPT_NOW },
	[OP_LOST_BAD_ADDRESS] = { "address", OP_CLASS_LOST, "invalid address for its mode",
				  KEPT_NOW },
	[OP_LOST_UNKNOWN] = { "unknown", OP_CLASS_LOST, "unknown cause",
			      "see the files in the recording's stats folder" },
};

static const struct op_term image_kinds[OP_NR_IMAGE_KINDS] = {
	[OP_IMAGE_FILE] = { "file", .class_id = OP_IMAGE_FILE },
	[OP_IMAGE_VDSO] = { "vdso", .class_id = OP_IMAGE_VDSO },
	[OP_IMAGE_ANON] = { "anon", .class_id = OP_IMAGE_ANON },
	[OP_IMAGE_KERNEL] = { "kernel", .class_id = OP_IMAGE_KERNEL },
	[OP_IMAGE_XEN] = { "xen", .class_id = OP_IMAGE_XEN },
	[OP_IMAGE_MODULE] = { "module", .class_id = OP_IMAGE_MODULE },
	[OP_IMAGE_GUEST_USER] = { "guest-user", .class_id = OP_IMAGE_GUEST_USER },
	[OP_IMAGE_GUEST_MODULES] = { "guest-modules", .class_id = OP_IMAGE_GUEST_MODULES },
	[OP_IMAGE_UNPLACED] = { "unplaced", .class_id = OP_IMAGE_UNPLACED },
};

bool op_term_name_is_valid(const char *name)
{
	size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");

	return size && size <= LONGEST_NAME && !name[size];
}

const char *op_source_name(enum op_source_kind source)
{
	return source < OP_FIRST_SPARE_SOURCE ? sources[source].name : OTHER;
}

enum op_source_class op_source_class(enum op_source_kind source)
{
	return source < OP_FIRST_SPARE_SOURCE
		       ? sources[source].class_id
		       : (source - OP_FIRST_SPARE_SOURCE) / OP_SPARES_PER_CLASS;
}

const char *op_outcome_name(enum op_outcome outcome)
{
	return outcome < OP_FIRST_SPARE_OUTCOME ? outcomes[outcome].text : OTHER;
}

const char *op_outcome_advice(enum op_outcome outcome)
{
	return outcome < OP_FIRST_SPARE_OUTCOME ? outcomes[outcome].advice : NULL;
}

enum op_outcome_class op_outcome_class(enum op_outcome outcome)
{
	return outcome < OP_FIRST_SPARE_OUTCOME
		       ? outcomes[outcome].class_id
		       : (outcome - OP_FIRST_SPARE_OUTCOME) / OP_SPARES_PER_CLASS;
}

const char *op_outcome_class_name(enum op_outcome_class class_id)
{
	static const char *const names[OP_NR_OUTCOME_CLASSES] = {
		[OP_CLASS_LOST] = "lost",	  [OP_CLASS_DISCARDED] = "discarded",
		[OP_CLASS_INCIDENT] = "incident", [OP_CLASS_TAKEN] = "taken",
		[OP_CLASS_STORED] = "stored",
	};

	return names[class_id];
}

struct op_term op_slice_source_term(const struct op_slice *slice, enum op_source_kind source)
{
	return source < OP_FIRST_SPARE_SOURCE
		       ? sources[source]
		       : slice->spare_sources[source - OP_FIRST_SPARE_SOURCE];
}

struct op_term op_slice_outcome_term(const struct op_slice *slice, enum op_outcome outcome)
{
	return outcome < OP_FIRST_SPARE_OUTCOME
		       ? outcomes[outcome]
		       : slice->spare_outcomes[outcome - OP_FIRST_SPARE_OUTCOME];
}

struct op_term op_image_kind_term(const struct op_image *image)
{
	struct op_term term = image_kinds[image->kind];

	term.name = image->unknown_kind ?: term.name;
	return term;
}

void op_outcome_put_key(struct op_buffer *out, const struct op_slice *slice,
			enum op_outcome outcome)
{
	struct op_term term = op_slice_outcome_term(slice, outcome);

	if (term.class_id == OP_CLASS_LOST || term.class_id == OP_CLASS_DISCARDED)
		op_buffer_printf(out, "%s-", op_outcome_class_name(term.class_id));
	else if (outcome == OP_MISSED_RECORDS)
		op_buffer_puts(out, "missed-");
	op_buffer_puts(out, term.name);
}

/* The position of @term among the @count at @terms, or OP_NONE. */
static uint32_t find(const struct op_term *terms, size_t count, const struct op_term *term)
{
	for (size_t i = 0; i < count; i++)
		if (terms[i].name && terms[i].class_id == term->class_id &&
		    !strcmp(terms[i].name, term->name))
			return i;
	return OP_NONE;
}

/* Replaces *@text by the slice's copy, or by NULL if it is empty. False when out of memory. */
static bool keep_text(struct op_slice *slice, const char **text)
{
	uint32_t id = op_slice_string(slice, *text);

	*text = *op_slice_text(slice, id) ? op_slice_text(slice, id) : NULL;
	return id != OP_NONE;
}

/* The number of @term, where the terms at @spares have the numbers from @first on. */
static uint32_t take_spare(struct op_slice *slice, struct op_term *spares, uint32_t first,
			   struct op_term term)
{
	uint32_t at = term.class_id * OP_SPARES_PER_CLASS, last = at + OP_SPARES_PER_CLASS - 1;

	while (at < last && spares[at].name && strcmp(spares[at].name, term.name) != 0)
		at++;
	if (spares[at].name && strcmp(spares[at].name, term.name) != 0)
		term = (struct op_term){ OTHER, .class_id = term.class_id };
	if (!keep_text(slice, &term.name) || !keep_text(slice, &term.text) ||
	    !keep_text(slice, &term.advice))
		return OP_NONE;
	term.text = term.text ?: term.name;
	spares[at] = term;
	return first + at;
}

uint32_t op_slice_source(struct op_slice *slice, const struct op_term *term)
{
	uint32_t known = find(sources, OP_ARRAY_SIZE(sources), term);

	return known != OP_NONE
		       ? known
		       : take_spare(slice, slice->spare_sources, OP_FIRST_SPARE_SOURCE, *term);
}

uint32_t op_slice_outcome(struct op_slice *slice, const struct op_term *term)
{
	if (term->class_id == OP_CLASS_TAKEN || term->class_id == OP_CLASS_STORED)
		return term->class_id == OP_CLASS_TAKEN ? OP_TAKEN : OP_STORED;

	uint32_t known = find(outcomes, OP_ARRAY_SIZE(outcomes), term);

	return known != OP_NONE
		       ? known
		       : take_spare(slice, slice->spare_outcomes, OP_FIRST_SPARE_OUTCOME, *term);
}

void op_image_set_kind(struct op_image *image, const struct op_term *term)
{
	uint32_t known = find(image_kinds, OP_ARRAY_SIZE(image_kinds), term);

	image->kind = known == OP_NONE ? term->class_id : known;
	image->unknown_kind = known == OP_NONE ? term->name : NULL;
}
