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

/* Of slices that wait for a slow disk. That is an hour or more on a small machine. */
#define MAX_WAITING_BYTES (64 << 20)

static struct op_retention retention_of(const struct op_settings *settings)
{
	struct op_retention retention = { .max_bytes = settings->max_size,
					  .merges = !settings->keep_detail };

	if (__builtin_mul_overflow(settings->max_age_s, OP_NS_PER_S, &retention.max_age_ns))
		retention.max_age_ns = 0;
	return retention;
}

struct op_error *op_slicer_open(const struct op_settings *settings,
				const struct op_session *session,
				const struct op_notifier *notifier, struct op_slicer **ret)
{
	op_cleanup(op_slicer_closep) struct op_slicer *slicer = calloc(1, sizeof(*slicer));
	struct op_machine *own;

	OP_TRY_ALLOC(slicer);
	slicer->settings = settings;
	slicer->notifier = notifier;
	op_cpu_describe(&slicer->cpu);
	uname(&slicer->system);
	OP_TRY(op_procfs_open(settings, session, notifier, &own));
	OP_TRY_ALLOC(op_machines_init(&slicer->machines, own));
	slicer->attributor = op_attributor_new(settings, &slicer->machines);
	OP_TRY_ALLOC(slicer->attributor);
	slicer->sink = op_attributor_sink(slicer->attributor);
	OP_TRY(op_scribe_open(session, retention_of(settings), MAX_WAITING_BYTES, notifier,
			      &slicer->scribe));
	*ret = op_steal(slicer);
	return NULL;
}

void op_slicer_close(struct op_slicer *slicer)
{
	if (!slicer)
		return;
	op_attributor_free(slicer->attributor);
	op_machines_free(&slicer->machines);
	op_scribe_close(slicer->scribe);
	op_slice_free(slicer->slice);
	op_slice_free(slicer->written);
	op_slice_free(slicer->unwritten);
	op_error_free(slicer->refusal);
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

static struct op_error *next_slice(struct op_slicer *slicer)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();

	OP_TRY_ALLOC(slice);
	OP_TRY(describe_setup(slicer, slice));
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

static struct op_error *forget_profile(struct op_slicer *slicer)
{
	struct op_inspector *inspector = own_inspector(slicer);
	struct op_slice *nothing = op_slice_new();

	OP_TRY_ALLOC(nothing);
	op_slice_free(slicer->written);
	slicer->written = nothing;
	slicer->owes_names = false;
	inspector->ops->forget_slices(inspector);
	return NULL;
}

struct op_error *op_slicer_start_over(struct op_slicer *slicer)
{
	op_slice_free(op_steal(slicer->unwritten));
	return next_slice(slicer);
}

struct op_error *op_slicer_begin(struct op_slicer *slicer, struct op_source *const *sources,
				 size_t count)
{
	slicer->sources = sources;
	slicer->nr_sources = count;
	OP_TRY(forget_profile(slicer));
	return next_slice(slicer);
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
	op_machines_set_sampling(&slicer->machines, on);
	/* A pause belongs to no slice. */
	if (on)
		start_slice_now(slicer);
	slicer->sampling_from_ns = on ? op_clock_ns(CLOCK_MONOTONIC) : 0;
}

bool op_slicer_is_full(const struct op_slicer *slicer)
{
	const struct op_slice *slice = slicer->slice;

	/* Text alone fills it at 16 MB, which leaves a third of OP_SLICE_TEXT_ROOM for settling. */
	return slice->stacks.count + slice->frames.count + 2 * slice->samples.count +
		       slice->ticks.count / 2 + 32 * slice->images.count + slice->text_size / 8 >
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

static struct op_error *amend(struct op_slicer *slicer)
{
	struct op_inspector *inspector = own_inspector(slicer);
	op_cleanup(op_late_names_free) struct op_late_names names = { 0 };

	OP_TRY_ALLOC(inspector->ops->revise_names(inspector, &names));
	if (!names.list.count && !slicer->owes_names)
		return NULL;
	return op_scribe_order(slicer->scribe,
			       (struct op_order){ OP_ORDER_AMEND, .names = &names });
}

/* The slice keeps its own times, within which its samples' seconds lie. */
static struct op_error *carry_unwritten(struct op_slicer *slicer)
{
	op_cleanup(op_slice_freep) struct op_slice *unwritten = op_steal(slicer->unwritten);

	if (!unwritten)
		return NULL;
	unwritten->start_ns = unwritten->end_ns = 0;
	return op_slice_merge_sums(slicer->slice, unwritten);
}

struct op_error *op_slicer_cut(struct op_slicer *slicer)
{
	update_times(slicer);
	if (!slicer->slice->sampled_ns && !slicer->unwritten)
		return amend(slicer);
	OP_TRY(op_slicer_settle(slicer));
	OP_TRY(carry_unwritten(slicer));
	/* Encoding it is when the recorder needs the most memory. */
	op_slice_seal(slicer->slice);
	OP_TRY(op_scribe_order(slicer->scribe,
			       (struct op_order){ OP_ORDER_APPEND, .slice = slicer->slice }));
	OP_TRY(amend(slicer));
	return next_slice(slicer);
}

static struct op_error *count_slice(struct op_slicer *slicer, struct op_slice *sums,
				    bool has_failed)
{
	if (slicer->cannot_write && !has_failed)
		op_notify(slicer->notifier, OP_NOTICE, "The profile can be written again.");
	slicer->cannot_write = has_failed;
	if (!has_failed)
		return op_slice_merge_sums(slicer->written, sums);
	if (!slicer->unwritten)
		OP_TRY_ALLOC(slicer->unwritten = op_slice_new());
	op_slice_write_off(sums);
	return op_slice_merge_sums(slicer->unwritten, sums);
}

struct op_error *op_slicer_ask(struct op_slicer *slicer, struct op_order order)
{
	OP_TRY(op_scribe_order(slicer->scribe, order));
	op_error_free(op_steal(slicer->refusal));
	slicer->is_asking = true;
	return NULL;
}

static struct op_error *take_receipt(struct op_slicer *slicer, struct op_receipt receipt,
				     struct op_error **unwritten)
{
	op_cleanup(op_slice_freep) struct op_slice *sums = receipt.sums;
	op_autoerror struct op_error *err = receipt.err;

	switch (receipt.kind) {
	case OP_ORDER_APPEND:
		OP_TRY(count_slice(slicer, sums, err));
		if (!*unwritten)
			*unwritten = op_steal(err);
		return NULL;
	case OP_ORDER_AMEND:
		slicer->owes_names = err;
		if (err && !slicer->cannot_write)
			op_warn(slicer->notifier,
				op_error_wrap(op_steal(err), "some generated code stays unnamed"));
		return NULL;
	default:
		slicer->is_asking = false;
		slicer->refusal = op_steal(err);
		return slicer->refusal || receipt.kind == OP_ORDER_SYNC ? NULL
									: forget_profile(slicer);
	}
}

struct op_error *op_slicer_collect(struct op_slicer *slicer, bool wait, struct op_error **unwritten)
{
	for (struct op_receipt receipt; op_scribe_collect(slicer->scribe, wait, &receipt);)
		OP_TRY(take_receipt(slicer, receipt, unwritten));
	return NULL;
}

bool op_slicer_is_copying(const struct op_slicer *slicer)
{
	struct op_inspector *inspector = own_inspector(slicer);

	return inspector->ops->is_copying(inspector);
}

struct op_error *op_slicer_totals(struct op_slicer *slicer, struct op_slice **ret)
{
	op_cleanup(op_slice_freep) struct op_slice *totals = op_slice_new();

	OP_TRY_ALLOC(totals);
	update_times(slicer);
	OP_TRY(op_slice_merge_sums(totals, slicer->written));
	OP_TRY(op_scribe_add_waiting(slicer->scribe, totals));
	if (slicer->unwritten)
		OP_TRY(op_slice_merge_sums(totals, slicer->unwritten));
	OP_TRY(op_slice_merge_sums(totals, slicer->slice));
	OP_TRY(op_attributor_discount_waiting(slicer->attributor, totals));
	*ret = op_steal(totals);
	return NULL;
}
