// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * replay SESSION_DIR [NAME=NUMBER...] pushes made-up records of a large host through the real
 * merger, decoder, attributor and store. It prints the samples stored, and the
 * CPU seconds that the pipeline took, without those of making the records up.
 *
 * Each CPU gives 1,000 samples a simulated second, and a slice is cut every 10 of those. Three in
 * four are a local process's, and come through perf rings; the rest are of guests' kernels.
 */
#include <assert.h>
#include <inttypes.h>
#include <limits.h>

#include "daemon/pipeline/recorder.h"
#include "daemon/pipeline/slicer.h"
#include "libop/store/tally.h"
#include "libutil/clock.h"
#include "libutil/file.h"
#include "tests/bench/guest_kernel.h"
#include "tests/unit/perf_rings.h"

#define TICKS_PER_ROUND 100
#define ROUNDS_PER_SLICE 100
#define MAX_DEPTH 32
#define FIRST_PID 5000000 /* above any real one */
#define SIMULATED_EPOCH_S 1700000000

struct shape {
	uint64_t samples, cpus, domains, processes;
	uint64_t stacks;   /* distinct ones, all equally likely */
	uint64_t depth;	   /* of each */
	uint64_t programs; /* each has its share of the processes, and of the stacks */
	uint64_t churn;	   /* processes replaced in each round */
};

struct replay {
	struct shape shape;
	struct op_event event;
	struct op_perf_format format;
	struct op_perf_merger merger;
	struct op_slicer *slicer;
	struct op_kernel *guest_kernel;
	char program[PATH_MAX];
	struct stat program_stat;
	uint32_t *pids;
	uint64_t nr_born, time_ns, seed, spent_ns;
	OP_VEC(uint64_t) guest_addresses;
	OP_VEC(struct op_record) guest_samples;
};

static uint64_t pick(struct replay *replay, uint64_t limit)
{
	replay->seed = op_hash(replay->seed, 1);
	return replay->seed % limit;
}

static struct op_perf_stream *ring_of(const struct replay *replay, uint64_t cpu, bool side_band)
{
	return replay->merger.streams.items[2 * cpu + side_band];
}

/* Stacks share more frames the further out they are, as those of a real program do. */
static void make_stack(uint64_t stack, uint64_t depth, uint64_t base, uint64_t *ret)
{
	for (uint64_t level = 0; level < depth; level++)
		ret[level] = base + 1 + op_hash(level + 1, stack >> level) % (CODE_SIZE - 1);
}

static void start_process(struct replay *replay, uint64_t slot)
{
	assert(replay->shape.cpus);

	struct op_perf_stream *ring = ring_of(replay, replay->nr_born % replay->shape.cpus, true);
	uint32_t pid = FIRST_PID + replay->nr_born++;
	struct op_raw_map map = { .pid = pid,
				  .end = FAKE_CODE + CODE_SIZE,
				  .path = replay->program,
				  .device = replay->program_stat.st_dev,
				  .inode = replay->program_stat.st_ino };

	if (replay->pids[slot])
		fake_task(ring, PERF_RECORD_EXIT, replay->pids[slot], 1, ++replay->time_ns);
	replay->pids[slot] = pid;
	fake_task(ring, PERF_RECORD_FORK, pid, 1, ++replay->time_ns);
	fake_exec(ring, pid, "replay", ++replay->time_ns);
	fake_map(ring, &map, 0, ++replay->time_ns);
}

/* A CPU keeps its process for a few ticks. */
static void make_local_sample(struct replay *replay, uint64_t cpu)
{
	const struct shape *shape = &replay->shape;
	uint64_t slot = op_hash(cpu + 1, replay->time_ns >> 22) % shape->processes;
	uint64_t own_stacks = OP_MAX(shape->stacks * 3 / 4 / shape->programs, 1);
	uint32_t pid = replay->pids[slot];
	uint64_t words[5 + MAX_DEPTH] = { 0, fake_pair(pid, pid), ++replay->time_ns,
					  shape->depth + 1, PERF_CONTEXT_USER };

	make_stack(slot % shape->programs * own_stacks + pick(replay, own_stacks), shape->depth,
		   FAKE_CODE, words + 5);
	words[0] = words[5];
	fake_record(ring_of(replay, cpu, false), PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, words,
		    shape->depth > 1 ? 5 + shape->depth : 3);
}

static void make_guest_sample(struct replay *replay, uint64_t cpu)
{
	const struct shape *shape = &replay->shape;
	uint64_t *addresses =
		replay->guest_addresses.items + replay->guest_samples.count * shape->depth;
	uint64_t stack = pick(replay, shape->stacks / 4);

	make_stack(stack / shape->domains, shape->depth, GUEST_TEXT, addresses);
	replay->guest_samples.items[replay->guest_samples.count++] = (struct op_record){
		.type = OP_RECORD_SAMPLE,
		.time_ns = replay->time_ns,
		.sample = { .source = OP_SOURCE_XEN_TIMER,
			    .event = &replay->event,
			    .domain = 1 + stack % shape->domains,
			    .cpu = cpu,
			    .pid = OP_NONE,
			    .tid = OP_NONE,
			    .count = 1,
			    .weight = replay->event.count,
			    .chains = { { OP_MODE_KERNEL, shape->depth, addresses } },
			    .nr_chains = 1 },
	};
}

static void make_round(struct replay *replay)
{
	const struct shape *shape = &replay->shape;

	for (uint64_t tick = 0; tick < TICKS_PER_ROUND; tick++) {
		replay->time_ns += OP_NS_PER_MS;
		for (uint64_t i = tick; i < shape->churn; i += TICKS_PER_ROUND)
			start_process(replay, pick(replay, shape->processes));
		for (uint64_t cpu = 0; cpu < shape->cpus; cpu++)
			(cpu % 4 == 3 ? make_guest_sample : make_local_sample)(replay, cpu);
	}
}

static uint64_t simulated_ns(uint64_t rounds)
{
	return SIMULATED_EPOCH_S * OP_NS_PER_S + rounds * TICKS_PER_ROUND * OP_NS_PER_MS;
}

static struct op_error *cut(struct replay *replay, uint64_t first_round, uint64_t end_round)
{
	struct op_slice *slice = replay->slicer->slice;
	struct op_error *unwritten = NULL;

	slice->start_ns = simulated_ns(first_round);
	slice->end_ns = simulated_ns(end_round);
	slice->sampled_ns = slice->end_ns - slice->start_ns;
	OP_TRY(op_slicer_cut(replay->slicer));
	OP_TRY(op_slicer_collect(replay->slicer, true, &unwritten));
	return unwritten;
}

static struct op_error *drain(struct replay *replay)
{
	op_perf_merger_mark(&replay->merger);
	OP_TRY(op_perf_merger_drain(&replay->merger, &replay->slicer->sink));
	op_vec_each(sample, &replay->guest_samples)
		OP_TRY(op_sink_put(&replay->slicer->sink, sample));
	replay->guest_samples.count = 0;
	return NULL;
}

static struct op_error *play(struct replay *replay)
{
	uint64_t rounds = OP_MAX(replay->shape.samples / (replay->shape.cpus * TICKS_PER_ROUND), 1);

	for (uint64_t round = 1, first = 0; round <= rounds; round++) {
		op_attributor_set_clock(replay->slicer->attributor,
					simulated_ns(round - 1) - replay->time_ns);
		make_round(replay);

		uint64_t before = op_clock_ns(CLOCK_PROCESS_CPUTIME_ID);

		OP_TRY(drain(replay));
		if (round == rounds || round - first == ROUNDS_PER_SLICE ||
		    op_slicer_is_full(replay->slicer)) {
			OP_TRY(cut(replay, first, round));
			first = round;
		}
		replay->spent_ns += op_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before;
	}
	return NULL;
}

static struct op_error *announce_guests(struct replay *replay)
{
	OP_TRY(make_guest_kernel(&replay->guest_kernel));
	for (uint32_t id = 1; id <= replay->shape.domains; id++) {
		char name[32];
		struct op_domain domain = {
			.id = id, .name = name, .type = OP_DOMAIN_PV, .vcpus = 2
		};
		const struct op_record records[] = {
			{ .type = OP_RECORD_DOMAIN, .domain = &domain },
			{ .type = OP_RECORD_GUEST_KERNEL, .kernel = { id, replay->guest_kernel } },
		};

		snprintf(name, sizeof(name), "guest%u", id);
		OP_TRY(op_sink_put(&replay->slicer->sink, &records[0]));
		OP_TRY(op_sink_put(&replay->slicer->sink, &records[1]));
	}
	return NULL;
}

static struct op_error *build_host(struct replay *replay)
{
	const struct shape *shape = &replay->shape;

	replay->event = (struct op_event){ .name = OP_TIMER_EVENT,
					   .count = OP_NS_PER_MS,
					   .unit = OP_UNIT_NANOSECONDS,
					   .kernel = true,
					   .user = true };
	replay->format = (struct op_perf_format){
		.sample_type = shape->depth > 1 ? PERF_SAMPLE_CALLCHAIN : 0,
		.max_stack = MAX_DEPTH + 1,
		.event = &replay->event,
	};
	replay->time_ns = op_clock_ns(CLOCK_MONOTONIC);
	if (!realpath("/proc/self/exe", replay->program) ||
	    stat(replay->program, &replay->program_stat))
		return op_error_new(OP_ERR_NOT_FOUND, "cannot find this program's file");
	for (uint32_t i = 0; i < 2 * shape->cpus; i++)
		fake_stream(&replay->merger,
			    (struct op_perf_origin){ &replay->format, i / 2, .side_band = i % 2 },
			    i % 2 ? 8192 : 32768);
	replay->pids = calloc(shape->processes, sizeof(*replay->pids));
	OP_TRY_ALLOC(replay->pids &&
		     op_vec_reserve(&replay->guest_samples, shape->cpus * TICKS_PER_ROUND / 4) &&
		     op_vec_reserve(&replay->guest_addresses,
				    shape->cpus * TICKS_PER_ROUND / 4 * shape->depth));
	for (uint64_t slot = 0; slot < shape->processes; slot++) {
		start_process(replay, slot);
		OP_TRY(drain(replay));
	}
	return announce_guests(replay);
}

static struct op_error *read_shape(char **words, struct shape *shape)
{
	const struct {
		const char *prefix;
		uint64_t *value, least, most;
	} knobs[] = {
		{ "samples=", &shape->samples, 1, UINT64_MAX },
		{ "cpus=", &shape->cpus, 1, 4096 },
		{ "domains=", &shape->domains, 1, 32000 },
		{ "processes=", &shape->processes, 1, 1000000 },
		{ "programs=", &shape->programs, 1, 1000000 },
		{ "stacks=", &shape->stacks, 4, UINT32_MAX },
		{ "depth=", &shape->depth, 1, MAX_DEPTH },
		{ "churn=", &shape->churn, 0, 2000 },
	};

	for (; *words; words++) {
		struct op_span word = op_span_of(*words);
		size_t i = 0;

		while (i < OP_ARRAY_SIZE(knobs) && !op_span_eat(&word, knobs[i].prefix))
			i++;
		if (i == OP_ARRAY_SIZE(knobs) || !op_span_number(word, 10, knobs[i].value) ||
		    *knobs[i].value < knobs[i].least || *knobs[i].value > knobs[i].most)
			return op_error_new(OP_ERR_USAGE, "bad argument \"%s\"", *words);
	}
	return NULL;
}

static struct op_error *run(struct replay *replay, char **argv)
{
	op_cleanup(op_settings_free) struct op_settings settings = { 0 };
	op_cleanup(op_session_closep) struct op_session *session = NULL;
	op_cleanup(op_slicer_closep) struct op_slicer *slicer = NULL;
	op_cleanup(op_slice_freep) struct op_slice *totals = NULL;

	if (!argv[1])
		return op_error_new(OP_ERR_USAGE, "usage: replay SESSION_DIR [NAME=NUMBER...]");
	OP_TRY(read_shape(argv + 2, &replay->shape));
	op_recorder_tune_malloc();
	op_settings_init(&settings);
	settings.callgraph = replay->shape.depth - 1;
	settings.no_vmlinux = true;
	OP_TRY(op_session_open(argv[1], NULL, &session));
	OP_TRY(op_session_lock(session, NULL));
	OP_TRY(op_session_reset(session));
	OP_TRY(op_slicer_open(&settings, session, NULL, &slicer));
	replay->slicer = slicer;
	OP_TRY(op_slicer_begin(slicer, NULL, 0));
	OP_TRY(build_host(replay));
	OP_TRY(play(replay));
	OP_TRY(op_slicer_totals(slicer, &totals));
	printf("%" PRIu64 " %.6f\n", op_slice_tally(totals).of[OP_STORED],
	       (double)replay->spent_ns / 1e9);
	return NULL;
}

int main(int argc, char **argv)
{
	struct replay replay = { .shape = { .samples = 5120000,
					    .cpus = 256,
					    .domains = 100,
					    .processes = 1000,
					    .programs = 1,
					    .stacks = 20000,
					    .depth = 1,
					    .churn = 100 } };
	op_autoerror struct op_error *err = argc ? run(&replay, argv) : NULL;

	if (err)
		fprintf(stderr, "replay: %s\n", err->message);
	fake_streams_free(&replay.merger);
	op_kernel_free(replay.guest_kernel);
	op_vec_free(&replay.guest_samples);
	op_vec_free(&replay.guest_addresses);
	free(replay.pids);
	return err != NULL;
}
