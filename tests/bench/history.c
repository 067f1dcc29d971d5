// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * history SESSION_DIR [NAME=NUMBER...] PROGRAM... appends made-up slices of 10 s to the current
 * profile, through the real writer and as fast as it can. It prints how many samples they have.
 *
 * Each sample is a random walk through a call graph that is laid over the code of one of the
 * programs, so new stacks never cease to come, and the graph changes a little every hour. Every
 * other program has a new pid every three seconds. One sample in eight ends in the kernel.
 *
 * With -DFORMAT_1 it compiles against the release that wrote that format.
 */
#include <inttypes.h>

#include "libop/store/writer.h"
#include "libutil/clock.h"
#include "libutil/file.h"

#define SLICE_S 10
#define MAX_PROGRAMS 16
#define FUNCTION_SIZE 256
#define KERNEL_DEPTH 2

struct shape {
	uint64_t seconds, ago; /* the history's length, and how long before now it ends */
	uint64_t rate;	       /* samples a second */
	uint64_t depth;	       /* the callers of a sample in user space */
	uint64_t functions;    /* that a program runs at most; the kernel runs half as many */
	uint64_t merge, max_size;
};

struct code {
	struct op_image image;
	uint64_t first_offset, nr_functions;
	uint32_t id; /* of the image, in the current slice */
};

struct maker {
	struct shape shape;
	struct code programs[MAX_PROGRAMS], kernel;
	size_t nr_programs;
	struct op_slice *slice;
	uint64_t seed, second;
};

static uint64_t roll(struct maker *maker)
{
	return maker->seed = op_hash(maker->seed, 1);
}

/* A number below @limit, and the smaller the likelier. */
static uint64_t skewed(uint64_t random, uint64_t limit)
{
	const double fraction = (double)(random & UINT32_MAX) / 0x1p32;

	return (uint64_t)(fraction * fraction * fraction * (double)limit);
}

static uint32_t add_frame(struct maker *maker, const struct code *code, uint32_t caller,
			  uint64_t function, uint64_t place)
{
	struct op_slice *slice = maker->slice;
	const uint64_t start = code->first_offset + function * FUNCTION_SIZE;
	const uint32_t frame = op_slice_frame(slice, code->id, start + place);
	char name[32];

	if (frame == OP_NONE)
		abort();
	if (code == &maker->kernel && slice->frames.items[frame].symbol == OP_NONE) {
		snprintf(name, sizeof(name), "kernel_function_%" PRIu64, function);
		slice->frames.items[frame].symbol =
			op_slice_symbol(slice, start, FUNCTION_SIZE, name);
	}
	return op_slice_stack(slice, caller, frame);
}

/*
 * A function mostly calls from its first site, and rarely from each next one. The last call of
 * every third walk goes anywhere, since real samples are spread over very many addresses.
 */
static uint32_t walk(struct maker *maker, const struct code *code, uint32_t stack, uint64_t depth)
{
	uint64_t function = 0;

	for (uint64_t level = 1; level <= depth; level++) {
		const uint64_t site = __builtin_ctzll(roll(maker) | UINT64_C(1) << 30) / 3;
		const uint64_t hour = site > 1 ? maker->second / 3600 : 0;

		stack = add_frame(maker, code, stack, function, 100 + 5 * site);
		function =
			skewed(op_hash(op_hash(function, site), hour + level), code->nr_functions);
	}
	if (roll(maker) % 3 == 0)
		function = skewed(roll(maker), code->nr_functions);
	return add_frame(maker, code, stack, function, 4 * skewed(roll(maker), 24));
}

static struct op_error *add_sample(struct maker *maker)
{
	struct op_slice *slice = maker->slice;
	const uint64_t random = roll(maker), number = (random >> 8) % maker->nr_programs;
	const struct code *program = &maker->programs[number];
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	key.domain = 0;
	key.application = program->id;
	key.comm = op_slice_string(slice, op_path_base(program->image.path));
	key.stack = walk(maker, program, OP_NONE, maker->shape.depth);
	if (random % 8 == 0) {
		key.stack = walk(maker, &maker->kernel, key.stack, KERNEL_DEPTH);
		key.mode = OP_MODE_KERNEL;
	}
	slice->domains.items[0].tally[OP_SOURCE_PERF].of[OP_TAKEN]++;
	slice->domains.items[0].tally[OP_SOURCE_PERF].of[OP_STORED]++;
#ifdef FORMAT_1
	OP_TRY_ALLOC(op_slice_count(slice, &key, 1, slice->events.items[0].count));
#else
	key.tgid = 1000 + number + (number % 2 ? 0 : maker->second / 3 % 100000 * MAX_PROGRAMS);
	key.thread = key.comm;
	OP_TRY_ALLOC(op_slice_count_when(slice, op_slice_sample(slice, &key),
					 maker->second * OP_NS_PER_S, 1,
					 slice->events.items[0].count));
#endif
	return NULL;
}

static struct op_error *describe_slice(struct maker *maker)
{
	struct op_slice *slice = maker->slice;
	const struct op_event event = { .name = OP_TIMER_EVENT,
					.count = OP_NS_PER_MS,
					.unit = OP_UNIT_NANOSECONDS,
					.kernel = true,
					.user = true };

	slice->start_ns = maker->second * OP_NS_PER_S;
	slice->sampled_ns = SLICE_S * OP_NS_PER_S;
	slice->end_ns = slice->start_ns + slice->sampled_ns;
	slice->setup.callgraph = maker->shape.depth + KERNEL_DEPTH + 1;
#ifndef FORMAT_1
	slice->setup.has_threads = true;
#endif
	OP_TRY_ALLOC(op_slice_event(slice, &event) != OP_NONE &&
		     op_slice_domain(slice, &(struct op_domain){ .name = "host", .local = true }) !=
			     OP_NONE);
	OP_TRY_ALLOC((maker->kernel.id = op_slice_image(slice, &maker->kernel.image)) != OP_NONE);
	for (struct code *code = maker->programs; code < maker->programs + maker->nr_programs;
	     code++)
		OP_TRY_ALLOC((code->id = op_slice_image(slice, &code->image)) != OP_NONE);
	return NULL;
}

static struct op_error *append(struct op_writer *writer, const struct op_slice *slice)
{
#ifdef FORMAT_1
	return op_writer_append(writer, slice);
#else
	op_cleanup(op_packed_slice_free) struct op_packed_slice packed = { 0 };

	/* Both clocks race, or the writer would take this for a step of the one. */
	OP_TRY(op_slice_pack(slice, &packed));
	packed.boot_ns = slice->end_ns;
	OP_TRY(op_writer_append_packed(writer, &packed));
	op_writer_settle(writer);
	return NULL;
#endif
}

static struct op_error *make_slice(struct maker *maker, struct op_writer *writer)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = maker->slice = op_slice_new();

	OP_TRY_ALLOC(slice);
	OP_TRY(describe_slice(maker));
	for (int second = 0; second < SLICE_S; second++, maker->second++)
		for (uint64_t i = 0; i < maker->shape.rate; i++)
			OP_TRY(add_sample(maker));
	return append(writer, slice);
}

/* Its code is taken to be in its second quarter, as it is in most programs. */
static struct op_error *add_program(struct maker *maker, const char *path)
{
	struct stat status;

	if (maker->nr_programs == MAX_PROGRAMS || *path != '/' || stat(path, &status) ||
	    status.st_size < 4 * (off_t)FUNCTION_SIZE)
		return op_error_new(OP_ERR_USAGE, "bad argument \"%s\"", path);
	maker->programs[maker->nr_programs++] = (struct code){
		.image = { .path = path,
			   .identity = { .device = status.st_dev,
					 .inode = status.st_ino,
					 .size = status.st_size,
					 .mtime_ns = op_timespec_ns(status.st_mtim) } },
		.first_offset = status.st_size / 4,
		.nr_functions = OP_MIN((uint64_t)status.st_size / 4 / FUNCTION_SIZE,
				       maker->shape.functions),
	};
	return NULL;
}

static struct op_error *take_argument(struct maker *maker, const char *argument)
{
	struct shape *shape = &maker->shape;
	const struct {
		const char *prefix;
		uint64_t *value;
	} knobs[] = { { "seconds=", &shape->seconds },	{ "ago=", &shape->ago },
		      { "rate=", &shape->rate },	{ "functions=", &shape->functions },
		      { "depth=", &shape->depth },	{ "merge=", &shape->merge },
		      { "max-size=", &shape->max_size } };

	for (size_t i = 0; i < OP_ARRAY_SIZE(knobs); i++) {
		struct op_span word = op_span_of(argument);

		if (op_span_eat(&word, knobs[i].prefix) && op_span_number(word, 10, knobs[i].value))
			return NULL;
	}
	return add_program(maker, argument);
}

static void print_notice(void *arg, enum op_level level, const char *message)
{
	(void)arg;
	if (level == OP_WARNING)
		fprintf(stderr, "history: %s\n", message);
}

static struct op_error *run(struct maker *maker, char **argv)
{
	static const struct op_notifier notifier = { print_notice, NULL };
	op_cleanup(op_session_closep) struct op_session *session = NULL;
	op_cleanup(op_writer_closep) struct op_writer *writer = NULL;
	const struct shape *shape = &maker->shape;

	for (char **argument = argv + 2; argv[1] && *argument; argument++)
		OP_TRY(take_argument(maker, *argument));
	if (!maker->nr_programs)
		return op_error_new(OP_ERR_USAGE,
				    "usage: history SESSION_DIR [NAME=NUMBER...] PROGRAM...");

	struct op_retention retention = { .max_bytes = shape->max_size };
	const uint64_t nr_slices = shape->seconds / SLICE_S;

#ifndef FORMAT_1
	retention.merges = shape->merge;
#endif
	OP_TRY(op_session_open(argv[1], NULL, &session));
	OP_TRY(op_session_lock(session, NULL));
	OP_TRY(op_writer_open(session, retention, &notifier, &writer));
	maker->kernel.nr_functions = shape->functions / 2;
	maker->second =
		op_clock_ns(CLOCK_REALTIME) / OP_NS_PER_S - shape->ago - nr_slices * SLICE_S;
	for (uint64_t i = 0; i < nr_slices; i++)
		OP_TRY(make_slice(maker, writer));
	printf("%" PRIu64 " samples until @%" PRIu64 "\n", nr_slices * SLICE_S * shape->rate,
	       maker->second);
	return NULL;
}

int main(int argc, char **argv)
{
	struct maker maker = {
		.shape = { .seconds = 3600,
			   .rate = 1400,
			   .depth = 8,
			   .functions = 8000,
			   .merge = 1 },
		.kernel = { .image = { .kind = OP_IMAGE_KERNEL, .path = "" } },
	};
	op_autoerror struct op_error *err = argc ? run(&maker, argv) : NULL;

	if (err)
		fprintf(stderr, "history: %s\n", err->message);
	return err != NULL;
}
