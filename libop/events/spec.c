// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/events/spec.h"

#include <ctype.h>
#include <inttypes.h>

#include "libop/events/portable.h"
#include "libutil/clock.h"

#define NATIVE_MINIMUM 500
#define NATIVE_RARITY 100
#define CALLGRAPH_FACTOR 15
#define ASSUMED_MHZ 2000.0
#define SHORTEST_FALLBACK_NS 100000
#define LARGEST_COUNT INT64_MAX /* perf's bound on a period */

/* The next field without its blanks; empty when there are no more. */
static struct op_span next_field(struct op_span *rest)
{
	struct op_span field;

	return op_next_field(rest, ':', &field) ? op_span_trim(field) : op_span_of("");
}

static bool copy_word(struct op_span word, char ret[OP_EVENT_NAME_SIZE])
{
	if (word.size >= OP_EVENT_NAME_SIZE)
		return false;
	for (size_t i = 0; i < word.size; i++) {
		char c = word.at[i];

		if (!isalnum((unsigned char)c) && c != '_' && c != '.' && c != '-' && c != '+')
			return false;
		ret[i] = c;
	}
	ret[word.size] = '\0';
	return true;
}

static bool parse_switch(struct op_span field, bool *ret)
{
	*ret = !op_span_is(field, "0");
	return !field.size || !*ret || op_span_is(field, "1");
}

/* Whether @field is perf's way to choose the modes. */
static bool parse_modes(struct op_span field, struct op_event_spec *spec)
{
	bool both = op_span_is(field, "uk") || op_span_is(field, "ku");

	spec->user = both || op_span_is(field, "u");
	spec->kernel = both || op_span_is(field, "k");
	return spec->user || spec->kernel;
}

/* An empty @field leaves the count to op_event_spec_complete(). */
static bool parse_count(struct op_span field, uint64_t *ret)
{
	return !field.size || (op_span_number(field, 0, ret) && *ret && *ret <= LARGEST_COUNT);
}

/* What is wrong with @rest, or NULL. */
static const char *parse_fields(struct op_span rest, bool has_count, struct op_event_spec *spec)
{
	uint64_t mask;

	if (!copy_word(next_field(&rest), spec->name) || !spec->name[0])
		return "NAME is not a word";
	if (parse_modes(op_span_trim(rest), spec))
		return NULL;
	if (has_count && !parse_count(next_field(&rest), &spec->count))
		return "COUNT must be a positive number";
	if (!copy_word(next_field(&rest), spec->mask) ||
	    (isdigit((unsigned char)spec->mask[0]) && !strchr(spec->mask, '_') &&
	     !op_span_number(op_span_of(spec->mask), 0, &mask)))
		return "UNITMASK is neither a number nor a name";
	if (!parse_switch(next_field(&rest), &spec->kernel) ||
	    !parse_switch(next_field(&rest), &spec->user))
		return "KERNEL and USER must be 0 or 1";
	if (!spec->kernel && !spec->user)
		return "with KERNEL and USER both 0 nothing is counted";
	return op_span_trim(rest).size ? "it has too many fields" : NULL;
}

struct op_error *op_event_spec_parse(struct op_span text, bool has_count, struct op_event_spec *ret)
{
	struct op_event_spec spec = { 0 };
	const char *fault = parse_fields(text, has_count, &spec);

	if (fault)
		return op_error_new(
			OP_ERR_USAGE,
			"bad event \"%.*s\": %s; write NAME%s[:UNITMASK[:KERNEL[:USER]]]",
			OP_SPAN_ARGS(text), fault, has_count ? ":COUNT" : "");
	for (char *letter = spec.name; *letter; letter++)
		*letter = toupper((unsigned char)*letter);
	*ret = spec;
	snprintf(ret->name, sizeof(ret->name), "%s", op_event_canonical_name(spec.name));
	return NULL;
}

void op_event_spec_format(struct op_buffer *out, const struct op_event_spec *spec)
{
	const struct op_portable_event *portable = op_portable_event_find(spec->name);

	op_buffer_printf(out, "%s:%" PRIu64 ":%s", spec->name, spec->count, spec->mask);
	if (portable && !spec->mask[0])
		op_buffer_printf(out, "%" PRIu32, portable->mask);
	op_buffer_printf(out, ":%d:%d", spec->kernel, spec->user);
}

static double usable_mhz(double mhz)
{
	return mhz >= 1 ? mhz : ASSUMED_MHZ;
}

struct op_event_spec op_event_spec_default(double mhz, unsigned hz)
{
	/* To the nearest 100 MHz, so that runs on one machine agree on the count and add up. */
	uint64_t cycles_per_s = OP_MAX((uint64_t)(usable_mhz(mhz) / 100 + 0.5), 1) * 100000000;

	return (struct op_event_spec){
		.name = "CPU_CLK_UNHALTED",
		.count = cycles_per_s / hz,
		.kernel = true,
		.user = true,
	};
}

void op_event_spec_complete(struct op_event_spec *spec, double mhz, unsigned hz)
{
	const struct op_portable_event *portable = op_portable_event_find(spec->name);
	uint32_t rarity = portable ? portable->meaning->rarity : NATIVE_RARITY;

	if (spec->count)
		return;
	if (op_event_spec_is_timer(spec))
		spec->count = OP_NS_PER_S / hz;
	else if (!rarity)
		spec->count = 1;
	else
		spec->count = OP_MAX(op_event_spec_default(mhz, hz).count / rarity,
				     op_event_minimum(spec->name) * CALLGRAPH_FACTOR);
}

static bool has_unit(const struct op_event_spec *spec, enum op_unit unit)
{
	const struct op_portable_event *portable = op_portable_event_find(spec->name);

	return portable && portable->meaning->unit == unit;
}

bool op_event_spec_is_cycles(const struct op_event_spec *spec)
{
	return has_unit(spec, OP_UNIT_CYCLES);
}

bool op_event_spec_is_timer(const struct op_event_spec *spec)
{
	return has_unit(spec, OP_UNIT_NANOSECONDS);
}

bool op_event_spec_is_software(const struct op_event_spec *spec)
{
	const struct op_portable_event *portable = op_portable_event_find(spec->name);

	return portable && portable->meaning->perf_type == PERF_TYPE_SOFTWARE;
}

struct op_event_spec op_event_spec_as_timer(const struct op_event_spec *spec, double mhz)
{
	/* At the speed that the default count assumes, so that the default gives a round period. */
	double cycles_per_ns = (double)op_event_spec_default(mhz, 1).count / 1e9;
	double ns = OP_MIN((double)spec->count / cycles_per_ns + 0.5, 1e18);

	return (struct op_event_spec){
		.name = OP_TIMER_EVENT,
		.count = OP_MAX((uint64_t)ns, SHORTEST_FALLBACK_NS),
		.kernel = spec->kernel,
		.user = spec->user,
	};
}

uint64_t op_event_minimum(const char *name)
{
	const struct op_portable_event *portable = op_portable_event_find(name);

	return portable ? portable->meaning->minimum : NATIVE_MINIMUM;
}

struct op_error *op_event_spec_check_count(const struct op_event_spec *spec, bool callgraph)
{
	bool raised = callgraph && !op_event_spec_is_software(spec);
	uint64_t minimum = op_event_minimum(spec->name) * (raised ? CALLGRAPH_FACTOR : 1);

	if (spec->count >= minimum)
		return NULL;
	return op_error_new(OP_ERR_USAGE,
			    "Count %" PRIu64 " for event %s is below the minimum %" PRIu64
			    "%s; raise the count",
			    spec->count, spec->name, minimum, raised ? " for call graphs" : "");
}
