// SPDX-License-Identifier: GPL-3.0-or-later
/* Fills one slice after another with what the sources hand over, and appends each to the store. */
#pragma once

#include <sys/utsname.h>

#include "daemon/attribute/attribute.h"
#include "daemon/source/source.h"
#include "libop/events/encode.h"
#include "libop/store/writer.h"

struct op_slicer {
	const struct op_settings *settings;
	const struct op_session *session;
	const struct op_notifier *notifier;
	struct op_source *const *sources;
	size_t nr_sources;
	struct op_cpu cpu;
	struct utsname system;

	struct op_sink sink; /* where the sources' records go */
	struct op_machines machines;
	struct op_attributor *attributor;
	struct op_writer *writer; /* NULL until a slice is written */
	struct op_slice *slice;
	struct op_slice *written; /* the sums of all that was appended to the current profile */
	struct op_late_names late_names; /* for those slices, and not yet written */
	uint64_t sampling_from_ns; /* time since then is not yet in the slice; 0 while stopped */
	bool cannot_write;
};

/* Borrows its arguments. Changes nothing on disk. */
op_must_check struct op_error *op_slicer_open(const struct op_settings *settings,
					      const struct op_session *session,
					      const struct op_notifier *notifier,
					      struct op_slicer **ret);
void op_slicer_close(struct op_slicer *slicer);
OP_DEFINE_CLEANUP(struct op_slicer, op_slicer_close)

/* Begins the first slice. Each names the events and blind spots of @sources, which are borrowed. */
op_must_check struct op_error *op_slicer_begin(struct op_slicer *slicer,
					       struct op_source *const *sources, size_t count);

void op_slicer_set_sampling(struct op_slicer *slicer, bool on);

/* Whether the slice should be cut early, to bound the memory that it takes. */
bool op_slicer_is_full(const struct op_slicer *slicer);

/* Makes the slice fit to be read as it is now. */
op_must_check struct op_error *op_slicer_settle(struct op_slicer *slicer);

/*
 * Appends the slice, if sampling was on during it, and begins the next. If it cannot be written,
 * its samples are counted as lost in the next, and that error is put in @ret_unwritten. Either way,
 * it amends the earlier slices by the names of generated code that have come since.
 */
op_must_check struct op_error *op_slicer_cut(struct op_slicer *slicer,
					     struct op_error **ret_unwritten);

/* Returns when all that was appended, and the binaries that it needs, are on disk. */
op_must_check struct op_error *op_slicer_sync(struct op_slicer *slicer);

/* Lets go of the current profile, so that it can be renamed or removed. */
void op_slicer_release(struct op_slicer *slicer);
/* After that: starts from nothing. */
op_must_check struct op_error *op_slicer_forget(struct op_slicer *slicer);

/* The sums of the profile since it was begun or we were, in a slice with no samples. */
op_must_check struct op_error *op_slicer_totals(struct op_slicer *slicer, struct op_slice **ret);
