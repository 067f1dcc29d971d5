// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/perf/intake.h"

#include "libutil/clock.h"

/* A reading interrupts every CPU, so it is taken at each drain only while it may matter. */
#define TURNS_INTERVAL_NS OP_NS_PER_S

struct op_error *op_perf_intake_open(struct op_perf_intake *intake, struct op_perf_cpus *cpus,
				     uint64_t seed)
{
	*intake = (struct op_perf_intake){ .cpus = cpus, .random = seed };
	if (cpus->plan->target.kind == OP_TARGET_SYSTEM)
		return NULL;
	for (size_t i = 0; i < cpus->plan->nr_events; i++)
		intake->family.missable_events |= (uint32_t)(cpus->plan->periods[i].of[0] > 1) << i;
	op_vec_each(thread, &cpus->threads)
		OP_TRY_ALLOC(op_perf_family_add(&intake->family, thread->pid, thread->tid));
	return NULL;
}

void op_perf_intake_close(struct op_perf_intake *intake)
{
	op_perf_family_free(&intake->family);
}

void op_perf_intake_start(struct op_perf_intake *intake)
{
	intake->was_running = true;
	intake->eager_until_ns = op_clock_ns(CLOCK_MONOTONIC) + TURNS_INTERVAL_NS;
}

/* Threads that live on lose the time since their last samples, just as those that end do. */
static void give_up_own_samplers(struct op_perf_intake *intake)
{
	intake->ended_unseen += intake->family.pids.entries.count;
}

static struct op_error *put_sample(struct op_perf_intake *intake, const struct op_record *record)
{
	const struct op_perf_plan *plan = intake->cpus->plan;
	const struct op_raw_sample *sample = &record->sample;
	const size_t event = sample->event - plan->events;
	double worth = op_perf_periods_worth(&plan->periods[event], sample->event);
	enum op_perf_kinship kinship =
		plan->target.kind == OP_TARGET_SYSTEM
			? OP_PERF_MEMBER
			: op_perf_family_claim(&intake->family, record, event);

	if (kinship == OP_PERF_STRANGER && record->time_ns < intake->wide_until_ns)
		return NULL;
	if (op_perf_needs_counter(&plan->samplers[event])) {
		const struct op_perf_cpu *cpu = op_map_get(&intake->cpus->by_id, sample->cpu);

		worth *= 1 + cpu->turns[event].missed_share;
	}

	uint32_t count =
		worth == 1 ? 1 : op_perf_round(&intake->roundings[event], worth, &intake->random);

	intake->thinned += !count;
	if (!count)
		return NULL;
	if (count == 1 && kinship != OP_PERF_ENDING)
		return op_sink_put(intake->sink, record);

	struct op_record changed = *record;

	changed.sample.count = count;
	changed.sample.weight *= count;
	/* Its user stack may be that of a program whose mappings we were not told. */
	if (kinship == OP_PERF_ENDING) {
		changed.sample.nr_chains = 1;
		changed.sample.user_state = NULL;
	}
	return op_sink_put(intake->sink, &changed);
}

static struct op_error *put(void *arg, const struct op_record *record)
{
	struct op_perf_intake *intake = arg;

	if (record->type == OP_RECORD_SAMPLE && record->sample.source == OP_SOURCE_PERF)
		return put_sample(intake, record);
	if (intake->cpus->plan->target.kind != OP_TARGET_SYSTEM) {
		OP_TRY_ALLOC(op_perf_family_follow(&intake->family, record));
		intake->ended += record->type == OP_RECORD_EXIT;
		intake->ended_unseen += record->type == OP_RECORD_EXIT && !intake->is_wide;
	}
	return op_sink_put(intake->sink, record);
}

static struct op_error *tell_of_turns(const struct op_sink *sink, const struct op_event *event,
				      uint64_t missed_ns)
{
	char text[OP_EVENT_NAME_SIZE + 160];

	snprintf(text, sizeof(text),
		 "%s had to take turns at a counter, so its samples are scaled up and are "
		 "estimates; record fewer events at once, or end other users of the counters",
		 event->name);
	return op_sink_note(sink, OP_NOTE_GAP, text, missed_ns);
}

static struct op_error *update_turns(struct op_perf_intake *intake, const struct op_sink *sink,
				     uint64_t now_ns)
{
	const struct op_perf_plan *plan = intake->cpus->plan;
	uint64_t missed_ns[OP_MAX_EVENTS] = { 0 };

	if (now_ns >= intake->eager_until_ns && now_ns < intake->next_turns_ns)
		return NULL;
	intake->next_turns_ns = now_ns + TURNS_INTERVAL_NS;
	op_map_each(entry, &intake->cpus->by_id)
		op_perf_cpu_update_turns(entry->value, missed_ns);
	for (size_t i = 0; i < plan->nr_events; i++) {
		if (!missed_ns[i])
			continue;
		intake->eager_until_ns = now_ns + TURNS_INTERVAL_NS;
		OP_TRY(tell_of_turns(sink, &plan->events[i], missed_ns[i]));
	}
	return NULL;
}

/* For an event of CPU time, reports find this out from the kernel's account, and say how much. */
static struct op_error *tell_of_missed_events(const struct op_perf_intake *intake)
{
	const struct op_perf_plan *plan = intake->cpus->plan;
	const uint32_t missed = op_perf_family_missed_events(&intake->family);
	char text[OP_EVENT_NAME_SIZE + 256];

	for (size_t i = 0; i < plan->nr_events; i++) {
		if (!(missed >> i & 1) || plan->events[i].measure == OP_MEASURE_CPU_TIME)
			continue;
		snprintf(text, sizeof(text),
			 "the samples of %s may be far too few: its count starts afresh in each "
			 "thread, and many threads had few samples or none; lower the count, or "
			 "record as root",
			 plan->events[i].name);
		OP_TRY(op_sink_note(intake->sink, OP_NOTE_WARNING, text, 0));
	}
	return NULL;
}

/* A refusal is no error. The threads keep their own samplers, and reports say what those miss. */
static void choose_samplers(struct op_perf_intake *intake, uint64_t now_ns)
{
	bool wide = op_perf_family_needs_cpus(&intake->family, intake->is_wide, now_ns);

	if (wide == intake->is_wide || intake->is_refused)
		return;
	intake->is_wide = op_perf_cpus_set_wide(intake->cpus, wide);
	intake->is_refused = wide && !intake->is_wide;
	if (intake->is_refused)
		return;
	intake->wide_until_ns = wide ? UINT64_MAX : op_clock_ns(CLOCK_MONOTONIC);
	if (wide)
		give_up_own_samplers(intake);
}

struct op_error *op_perf_intake_drain(struct op_perf_intake *intake, const struct op_sink *sink,
				      bool is_running)
{
	const struct op_sink own = { put, intake };
	const uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);

	if (is_running)
		OP_TRY(update_turns(intake, sink, now_ns));
	intake->sink = sink;
	OP_TRY(op_perf_merger_drain(&intake->cpus->merger, &own));
	OP_TRY(op_sink_tally(sink, OP_SOURCE_PERF, OP_LOCAL_DOMAIN, OP_DISCARDED_THINNED,
			     intake->thinned));
	intake->thinned = 0;
	if (intake->is_refused)
		OP_TRY(tell_of_missed_events(intake));
	if (is_running)
		choose_samplers(intake, now_ns);
	else if (intake->was_running && !intake->is_wide)
		give_up_own_samplers(intake);
	intake->was_running = is_running;
	return NULL;
}
