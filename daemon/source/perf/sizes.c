// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/perf/sizes.h"

#include <limits.h>

#define KIB 1024.0
#define MIB (1024 * KIB)

/* By default a ring holds this long a stretch of samples, which is how late we may be. */
#define DEFAULT_SECONDS 0.5
#define DEFAULT_LEAST (512 * KIB)
#define DEFAULT_MOST (16 * MIB)
#define DEFAULT_MOST_IN_ALL (512 * MIB)
#define MOST (1024 * MIB)

#define FLAT_SAMPLE 48
#define TYPICAL_CHAIN 200
#define USER_STATE_HEADERS 24 /* the ABI of the registers, and two sizes of the stack */
#define UNKNOWN_RATE 10000.0

#define SIDE_BAND_LEAST (256 * KIB)
#define SIDE_BAND_RECORD (PATH_MAX + 128)
/* Less than an exec writes, so that its files are seen while the process still has them. */
#define SIDE_BAND_WATERMARK 256

/* A quarter of a second of 50,000 switches a second. */
#define SWITCHES_LEAST (4 * MIB)
#define TYPICAL_SWITCH 350
#define SWITCHES_MOST_IN_ALL (512 * MIB)
/* So many stacks are copied on a CPU from one drain to the next, and no more. */
#define STACKS_PER_DRAIN 120

/* A ring's reserve is so many times its size, within a bound for each and a part of all memory. */
#define RESERVE_FACTOR 32
#define RESERVE_MOST (UINT64_C(128) << 20)
#define RESERVES_PART_OF_MEMORY 16

static double rate_of(const struct op_event *event, double mhz)
{
	if (event->unit == OP_UNIT_NANOSECONDS)
		return 1e9 / (double)event->count;
	if (event->unit == OP_UNIT_CYCLES && mhz > 0)
		return mhz * 1e6 / (double)event->count;
	return UNKNOWN_RATE;
}

static uint32_t sample_size(const struct op_perf_plan *plan, uint32_t chain)
{
	uint32_t registers = 8 * __builtin_popcountll(plan->format.regs_mask);

	return FLAT_SAMPLE + (plan->format.sample_type & PERF_SAMPLE_CALLCHAIN ? chain : 0) +
	       (plan->stack_size ? USER_STATE_HEADERS + registers + plan->stack_size : 0);
}

/* A chain has markers and a length too, and a record of a loss may have to go ahead. */
static uint32_t largest_sample(const struct op_perf_plan *plan)
{
	return sample_size(plan, 8 * (plan->format.max_stack + 4)) + 32;
}

static uint32_t ring_size(double bytes, uint32_t max_record)
{
	uint32_t size = sysconf(_SC_PAGESIZE);

	while ((size < bytes || size < 4 * max_record) && size < MOST)
		size *= 2;
	return size;
}

static double default_bytes(const struct op_perf_plan *plan, double mhz, size_t nr_cpus)
{
	double rate = 0;

	for (size_t i = 0; i < plan->nr_events; i++)
		rate += rate_of(&plan->events[i], mhz);

	double bytes = rate * DEFAULT_SECONDS * sample_size(plan, TYPICAL_CHAIN);
	double most = OP_MIN(DEFAULT_MOST, DEFAULT_MOST_IN_ALL / (double)nr_cpus);

	return OP_MAX(OP_MIN(bytes, most), DEFAULT_LEAST);
}

/* There is no main buffer behind the CPUs' own, so its size and watershed are shared among them. */
static double samples_asked(const struct op_settings *settings, size_t nr_cpus)
{
	return OP_MAX((double)settings->cpu_buffer_size,
		      (double)settings->buffer_size / (double)nr_cpus);
}

static struct op_perf_ring_size size_samples(const struct op_perf_plan *plan,
					     const struct op_perf_request *request, size_t nr_cpus)
{
	double typical = sample_size(plan, TYPICAL_CHAIN);
	double asked = samples_asked(request->settings, nr_cpus) * typical;
	double watershed = (double)request->settings->buffer_watershed / (double)nr_cpus * typical;
	uint32_t max_record = largest_sample(plan);
	uint32_t size = ring_size(asked > 0 ? asked : default_bytes(plan, request->mhz, nr_cpus),
				  max_record);
	double room = OP_MAX(watershed > 0 ? watershed : size * 0.75, 2.0 * max_record);

	return (struct op_perf_ring_size){ size, size - (uint32_t)OP_MIN(room, size * 0.875),
					   .max_record = max_record };
}

static void size_waits(const struct op_perf_plan *plan, const struct op_settings *settings,
		       size_t nr_cpus, struct op_perf_sizes *sizes)
{
	double least = OP_MIN(SWITCHES_LEAST, SWITCHES_MOST_IN_ALL / (double)nr_cpus);
	uint32_t max_record = largest_sample(plan) - plan->stack_size;
	uint32_t size = ring_size(OP_MAX(samples_asked(settings, nr_cpus) * TYPICAL_SWITCH, least),
				  max_record);

	sizes->switches = (struct op_perf_ring_size){ size, size / 4, .max_record = max_record };
	if (!plan->stack_size)
		return;
	max_record = FLAT_SAMPLE + plan->stack_size;
	size = ring_size(STACKS_PER_DRAIN * max_record, max_record);
	sizes->stacks = (struct op_perf_ring_size){ size, size, .max_record = max_record };
}

/* The ring of stacks has none: it is meant to overflow. */
static void size_reserves(size_t nr_cpus, struct op_perf_sizes *sizes)
{
	struct op_perf_ring_size *rings[] = { &sizes->samples, &sizes->side_band,
					      &sizes->switches };
	const uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);

	for (uint64_t factor = RESERVE_FACTOR; factor; factor /= 2) {
		uint64_t sum = 0;

		for (size_t i = 0; i < OP_ARRAY_SIZE(rings); i++) {
			const uint64_t size = rings[i]->size;

			rings[i]->reserve = OP_MAX(OP_MIN(factor * size, RESERVE_MOST), size);
			sum += rings[i]->reserve;
		}
		if (sum * nr_cpus <= memory / RESERVES_PART_OF_MEMORY)
			return;
	}
}

struct op_perf_sizes op_perf_sizes(const struct op_perf_plan *plan,
				   const struct op_perf_request *request, size_t nr_cpus)
{
	/* Switches get the room that samples do not need, and are too many to wake for. */
	double least = plan->nr_events ? SIDE_BAND_LEAST : 4 * SIDE_BAND_LEAST;
	double asked = samples_asked(request->settings, nr_cpus) * FLAT_SAMPLE;
	uint32_t size = ring_size(OP_MAX(asked, least), SIDE_BAND_RECORD);
	struct op_perf_sizes sizes = { .side_band = { size, size / 4,
						      .max_record = SIDE_BAND_RECORD } };

	if (plan->nr_events) {
		sizes.samples = size_samples(plan, request, nr_cpus);
		sizes.side_band.watermark = SIDE_BAND_WATERMARK;
	}
	if (plan->has_waits)
		size_waits(plan, request->settings, nr_cpus, &sizes);
	size_reserves(nr_cpus, &sizes);
	return sizes;
}

static bool halve(struct op_perf_ring_size *ring)
{
	if (ring->size <= ring_size(0, ring->max_record))
		return false;
	ring->size /= 2;
	ring->watermark = OP_MAX(ring->watermark / 2, SIDE_BAND_WATERMARK);
	return true;
}

bool op_perf_sizes_shrink(struct op_perf_sizes *sizes)
{
	struct op_perf_ring_size *of_waits =
		sizes->stacks.size > sizes->switches.size ? &sizes->stacks : &sizes->switches;

	if (of_waits->size > sizes->samples.size && halve(of_waits))
		return true;
	if (sizes->samples.size > 2 * sizes->side_band.size)
		return halve(&sizes->samples) || halve(&sizes->side_band);
	return halve(&sizes->side_band) || halve(&sizes->samples);
}
