// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/pipeline/slicer.h"

#include "daemon/inspect/procfs/procfs.h"
#include "libop/store/merge.h"
#include "libutil/clock.h"

/*
 * At some 50 bytes each in memory, and under 20 in a chunk, whose limit is 64 MiB. It is not lower
 * because every early cut stores the stacks of a busy host once more.
 */
#define MAX_SLICE_ENTRIES 2000000

struct op_error *op_slicer_open(const struct op_settings *settings,
				const struct op_session *session,
				const struct op_notifier *notifier, struct op_slicer **ret)
{
	op_cleanup(op_slicer_closep) struct op_slicer *slicer = calloc(1, sizeof(*slicer));
	struct op_machine *own;

	OP_TRY_ALLOC(slicer);
	slicer->settings = settings;
	slicer->session = session;
	slicer->notifier = notifier;
	op_cpu_describe(&slicer->cpu);
	uname(&slicer->system);
	OP_TRY(op_procfs_open(settings, session, notifier, &own));
	OP_TRY_ALLOC(op_machines_init(&slicer->machines, own));
	slicer->attributor = op_attributor_new(settings, &slicer->machines);
	OP_TRY_ALLOC(slicer->attributor);
	slicer->sink = op_attributor_sink(slicer->attributor);
	*ret = op_steal(slicer);
	return NULL;
}

void op_slicer_close(struct op_slicer *slicer)
{
	if (!slicer)
		return;
	op_attributor_free(slicer->attributor);
	op_machines_free(&slicer->machines);
	if (slicer->writer)
		op_writer_close(slicer->writer);
	op_slice_free(slicer->slice);
	op_slice_free(slicer->written);
	op_late_names_free(&slicer->late_names);
	free(slicer);
}

/* The events come before any sample, because their order is that of a report's columns. */
static struct op_error *describe_setup(const struct op_slicer *slicer, struct op_slice *slice)
{
	const struct op_settings *settings = slicer->settings;
	const struct op_setup setup = {
		.host = slicer->system.nodename,
		.kernel_release = slicer->system.release,
		.architecture = slicer->system.machine,
		.has_threads = true,
		.cpu_name = slicer->cpu.name,
		.cpu_khz = (uint64_t)(slicer->cpu.mhz * 1000),
		.separate = settings->separate,
		.callgraph = settings->callgraph,
		.unfiltered = !settings->image_filter.count,
		.follows_frame_pointers = settings->callgraph && settings->unwind == OP_UNWIND_FP,
		.stack_size =
			settings->unwind == OP_UNWIND_DWARF ? op_settings_stack_size(settings) : 0,
	};

	OP_TRY_ALLOC(op_slice_set_setup(slice, &setup));
	for (size_t i = 0; i < slicer->nr_sources; i++)
		for (size_t j = 0; j < slicer->sources[i]->nr_events; j++)
			OP_TRY_ALLOC(op_slice_event(slice, &slicer->sources[i]->events[j]) !=
				     OP_NONE);
	return NULL;
}

static void start_slice_now(struct op_slicer *slicer)
{
	slicer->slice->start_ns = slicer->slice->end_ns = op_clock_ns(CLOCK_REALTIME);
	op_attributor_set_clock(slicer->attributor, op_realtime_of(0));
}

/* With the sums of @carried, if that is not NULL. */
static struct op_error *next_slice(struct op_slicer *slicer, const struct op_slice *carried)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();

	OP_TRY_ALLOC(slice);
	OP_TRY(describe_setup(slicer, slice));
	if (carried)
		OP_TRY(op_slice_merge_sums(slice, carried));
	op_attributor_begin(slicer->attributor, slice);
	op_slice_free(slicer->slice);
	slicer->slice = op_steal(slice);
	start_slice_now(slicer);
	return NULL;
}

static struct op_inspector *own_inspector(const struct op_slicer *slicer)
{
	return op_machines_own(&slicer->machines)->inspector;
}

struct op_error *op_slicer_forget(struct op_slicer *slicer)
{
	struct op_inspector *inspector = own_inspector(slicer);
	struct op_slice *nothing = op_slice_new();

	OP_TRY_ALLOC(nothing);
	op_slice_free(slicer->written);
	slicer->written = nothing;
	op_late_names_free(&slicer->late_names);
	inspector->ops->forget_slices(inspector);
	return next_slice(slicer, NULL);
}

struct op_error *op_slicer_begin(struct op_slicer *slicer, struct op_source *const *sources,
				 size_t count)
{
	slicer->sources = sources;
	slicer->nr_sources = count;
	return op_slicer_forget(slicer);
}

static void update_times(struct op_slicer *slicer)
{
	struct op_slice *slice = slicer->slice;
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	if (!slicer->sampling_from_ns)
		return;
	slice->sampled_ns += now - slicer->sampling_from_ns;
	slicer->sampling_from_ns = now;
	/* The wall clock may have been set back. */
	now = op_clock_ns(CLOCK_REALTIME);
	slice->end_ns = OP_MAX(now, slice->start_ns);
}

void op_slicer_set_sampling(struct op_slicer *slicer, bool on)
{
	update_times(slicer);
	/* A pause belongs to no slice. */
	if (on)
		start_slice_now(slicer);
	slicer->sampling_from_ns = on ? op_clock_ns(CLOCK_MONOTONIC) : 0;
}

bool op_slicer_is_full(const struct op_slicer *slicer)
{
	const struct op_slice *slice = slicer->slice;

	return slice->stacks.count + slice->frames.count + 2 * slice->samples.count +
		       slice->ticks.count / 2 + 32 * slice->images.count >
	       MAX_SLICE_ENTRIES;
}

struct op_error *op_slicer_settle(struct op_slicer *slicer)
{
	update_times(slicer);
	for (size_t i = 0; i < slicer->nr_sources; i++) {
		const char *text = slicer->sources[i]->blind_spots;

		if (text)
			OP_TRY_ALLOC(op_slice_note(slicer->slice, OP_NOTE_BLIND_SPOT, text, 0));
	}
	OP_TRY(op_attributor_settle(slicer->attributor));
	return op_machines_settle(&slicer->machines, slicer->slice);
}

static struct op_error *append(struct op_slicer *slicer)
{
	const struct op_settings *settings = slicer->settings;
	struct op_retention retention = { .max_bytes = settings->max_size };

	if (__builtin_mul_overflow(settings->max_age_s, OP_NS_PER_S, &retention.max_age_ns))
		retention.max_age_ns = 0;
	if (!slicer->writer)
		OP_TRY(op_writer_open(slicer->session, retention, slicer->notifier,
				      &slicer->writer));
	return op_writer_append(slicer->writer, slicer->slice);
}

/* Names that cannot be written wait for the next call. */
static struct op_error *amend(struct op_slicer *slicer)
{
	struct op_inspector *inspector = own_inspector(slicer);

	if (!slicer->writer)
		return NULL;
	OP_TRY_ALLOC(inspector->ops->revise_names(inspector, &slicer->late_names));

	op_autoerror struct op_error *unwritten =
		op_writer_amend(slicer->writer, &slicer->late_names);

	if (!unwritten)
		op_late_names_free(&slicer->late_names);
	else if (!slicer->cannot_write)
		op_warn(slicer->notifier,
			op_error_wrap(op_steal(unwritten), "some generated code stays unnamed"));
	return NULL;
}

struct op_error *op_slicer_cut(struct op_slicer *slicer, struct op_error **ret_unwritten)
{
	update_times(slicer);
	if (!slicer->slice->sampled_ns)
		return amend(slicer);
	OP_TRY(op_slicer_settle(slicer));
	/* Encoding it is when the recorder needs the most memory. */
	op_slice_seal(slicer->slice);

	op_autoerror struct op_error *unwritten = append(slicer);

	if (slicer->cannot_write && !unwritten)
		op_notify(slicer->notifier, OP_NOTICE, "The profile can be written again.");
	slicer->cannot_write = unwritten;
	if (unwritten)
		op_slice_write_off(slicer->slice);
	else
		OP_TRY(op_slice_merge_sums(slicer->written, slicer->slice));
	OP_TRY(amend(slicer));
	OP_TRY(next_slice(slicer, unwritten ? slicer->slice : NULL));
	*ret_unwritten = op_steal(unwritten);
	return NULL;
}

struct op_error *op_slicer_sync(struct op_slicer *slicer)
{
	op_machines_wait(&slicer->machines);
	return slicer->writer ? op_writer_sync(slicer->writer) : NULL;
}

void op_slicer_release(struct op_slicer *slicer)
{
	op_machines_wait(&slicer->machines);
	if (slicer->writer)
		op_writer_close(op_steal(slicer->writer));
}

struct op_error *op_slicer_totals(struct op_slicer *slicer, struct op_slice **ret)
{
	op_cleanup(op_slice_freep) struct op_slice *totals = op_slice_new();

	OP_TRY_ALLOC(totals);
	update_times(slicer);
	OP_TRY(op_slice_merge_sums(totals, slicer->written));
	OP_TRY(op_slice_merge_sums(totals, slicer->slice));
	OP_TRY(op_attributor_discount_waiting(slicer->attributor, totals));
	*ret = op_steal(totals);
	return NULL;
}
