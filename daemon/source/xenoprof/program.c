// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/xenoprof/program.h"

#include <inttypes.h>

#include "libop/store/slice.h"
#include "libutil/clock.h"

/* Xen takes a counter whose bit 31 is clear to have overflowed. */
#define LARGEST_COUNT INT32_MAX

/* A short wait also leaves few tasks to which a sample without a pid could belong. */
#define LONGEST_DRAIN_NS (50 * OP_NS_PER_MS)
#define SHORTEST_DRAIN_NS (2 * OP_NS_PER_MS)
#define DRAINS_PER_RING 4
#define ASSUMED_MHZ 3000

static struct op_error *check_count(const struct op_event *event, bool unsafe_counts)
{
	if (event->count > LARGEST_COUNT)
		return op_error_new(OP_ERR_USAGE,
				    "the count %" PRIu64
				    " of %s is more than xenoprof can take; give at most %d",
				    event->count, event->name, LARGEST_COUNT);
	if (event->count < OP_SAFE_COUNT && !unsafe_counts)
		return op_error_new(
			OP_ERR_USAGE,
			"the count %" PRIu64
			" of %s could stall the host, since Xen does not throttle its interrupts; "
			"give at least %d, or --unsafe-counts if the event is rare",
			event->count, event->name, OP_SAFE_COUNT);
	return NULL;
}

struct op_error *op_program_make(const struct op_program_request *request,
				 const struct op_xenoprof_cpu *cpu,
				 const struct op_notifier *notifier, struct op_program *ret)
{
	struct op_program program = {
		.nr_events = request->nr_specs,
		.nr_counters = cpu->nr_counters,
		.callgraph = OP_MIN(request->callgraph, OP_MAX_STACK_DEPTH - 1),
	};
	unsigned counters[OP_XENOPROF_MAX_COUNTERS];

	if (request->nr_specs > cpu->nr_counters)
		return op_error_new(
			OP_ERR_USAGE,
			"%zu events do not fit the %u counters of this CPU (%s); give fewer",
			request->nr_specs, cpu->nr_counters, cpu->type);
	for (size_t i = 0; i < request->nr_specs; i++) {
		OP_TRY(op_event_for_xenoprof(&request->specs[i], cpu->type, notifier,
					     &program.events[i], &program.codes[i]));
		OP_TRY(check_count(&program.events[i], request->unsafe_counts));
	}
	if (!op_counter_codes_assign(program.codes, program.nr_events, cpu->nr_counters, counters))
		return op_error_new(
			OP_ERR_USAGE,
			"the events need the same counters of this CPU (%s); give fewer",
			cpu->type);
	memset(program.event_of, 0xff, sizeof(program.event_of));
	for (size_t i = 0; i < program.nr_events; i++)
		program.event_of[counters[i]] = i;
	*ret = program;
	return NULL;
}

uint64_t op_program_drain_interval(const struct op_program *program, uint32_t capacity, double mhz)
{
	double entries_per_ns = 0;

	/* Few events happen more than once a cycle. */
	for (size_t i = 0; i < program->nr_events; i++)
		entries_per_ns += (mhz > 0 ? mhz : ASSUMED_MHZ) / 1000 / program->events[i].count;
	if (program->callgraph)
		entries_per_ns *= program->callgraph + 2;

	double interval_ns = capacity / entries_per_ns / DRAINS_PER_RING;

	return OP_MAX(OP_MIN(interval_ns, LONGEST_DRAIN_NS), SHORTEST_DRAIN_NS);
}
