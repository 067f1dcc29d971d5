// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Fills one slice after another with what the sources hand over, and has the scribe append each to
 * the store.
 */
#pragma once

#include <sys/utsname.h>

#include "daemon/attribute/attribute.h"
#include "daemon/pipeline/scribe.h"
#include "daemon/source/source.h"
#include "libop/events/encode.h"

struct op_slicer {
	const struct op_settings *settings;
	const struct op_notifier *notifier;
	struct op_source *const *sources;
	size_t nr_sources;
	struct op_cpu cpu;
	struct utsname system;

	struct op_sink sink; /* where the sources' records go */
	struct op_machines machines;
	struct op_attributor *attributor;
	struct op_scribe *scribe;
	struct op_slice *slice;
	uint64_t sampling_from_ns; /* time since then is not yet in the slice; 0 while stopped */

	struct op_slice *written;   /* the sums of all that was appended to the current profile */
	struct op_slice *unwritten; /* those of failed slices, for the next to carry; or NULL */
	bool cannot_write;	    /* the last slice failed */
	bool owes_names;	    /* the last late names failed */

	bool is_asking;		  /* op_slicer_ask() has yet to be answered */
	struct op_error *refusal; /* its answer, for the caller to take */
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
 * Orders the slice to be appended, if sampling was on during it, and begins the next. It also
 * orders the earlier slices to be amended by the names of generated code that have come since.
 */
op_must_check struct op_error *op_slicer_cut(struct op_slicer *slicer);

/*
 * Gives the scribe an order to sync or to end the profile; one at a time. Once a profile has ended,
 * the open slice belongs to the next.
 */
op_must_check struct op_error *op_slicer_ask(struct op_slicer *slicer, struct op_order order);

/*
 * Takes the scribe's receipts; with @wait, all that are due. The samples of a slice that has failed
 * are counted as lost in a later one, and its error goes to @unwritten, if that is still NULL.
 */
op_must_check struct op_error *op_slicer_collect(struct op_slicer *slicer, bool wait,
						 struct op_error **unwritten);

/* Whether binaries are being copied into the profile. */
bool op_slicer_is_copying(const struct op_slicer *slicer);

/* After a reset: drops the open slice, and the losses that it would carry. */
op_must_check struct op_error *op_slicer_start_over(struct op_slicer *slicer);

/* The sums of the profile since it was begun or we were, in a slice with no samples. */
op_must_check struct op_error *op_slicer_totals(struct op_slicer *slicer, struct op_slice **ret);
