// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/events/cpu.h"

#include <strings.h>

#include "libutil/file.h"
#include "libutil/suggest.h"

static const struct op_cpu_type types[] = {
#define CPU(name, family, pmu, counters, title) { name, pmu, title, OP_FAMILY_##family, counters },
#include "events/cpus.def"
};

#define UNSURE UINT32_MAX

static const struct {
	const char *pmus;
	uint32_t first, last, counters;
} constraints[] = {
#define ONLY(pmus, first, last, counters) { pmus, first, last, counters },
#include "events/counters.def"
};

static const struct {
	const char *name;
	uint32_t counters;
} pentium4_events[] = {
#define POSITION(position, name, counters) [position] = { name, counters },
#include "events/pentium4.def"
};

static double parse_decimal(struct op_span text)
{
	char digits[32];

	snprintf(digits, sizeof(digits), "%.*s", OP_SPAN_ARGS(text));
	return strtod(digits, NULL);
}

/* /proc/cpuinfo gives the speed of the moment, which on an idle CPU is far below a busy one's. */
static double rated_mhz(void)
{
	static const char *const paths[] = {
		"/sys/devices/system/cpu/cpu0/cpufreq/base_frequency",
		"/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq",
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(paths); i++) {
		op_autobuffer struct op_buffer text = { 0 };
		uint64_t khz;

		if (!op_failed(op_file_read(AT_FDCWD, paths[i], 64, &text)) &&
		    op_span_number(op_span_trim(op_buffer_span(&text)), 10, &khz))
			return (double)khz / 1000;
	}
	return 0;
}

void op_cpu_describe(struct op_cpu *ret)
{
	/* Only the first CPU's lines: reading on makes the kernel visit every CPU. */
	char first[1024];
	op_autoclose int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, first, sizeof(first));
	struct op_span rest = { first, OP_MAX(size, 0) }, line, key;

	*ret = (struct op_cpu){ .mhz = rated_mhz() };
	while (op_next_line(&rest, &line) && op_next_field(&line, ':', &key)) {
		key = op_span_trim(key);
		line = op_span_trim(line);
		if (op_span_is(key, "model name"))
			snprintf(ret->name, sizeof(ret->name), "%.*s", OP_SPAN_ARGS(line));
		else if (op_span_is(key, "cpu MHz") && ret->mhz == 0)
			ret->mhz = parse_decimal(line);
		else if (op_span_is(key, "vendor_id"))
			ret->amd = op_span_is(line, "AuthenticAMD") ||
				   op_span_is(line, "HygonGenuine");
	}
}

struct op_error *op_cpu_type_find(const char *name, const struct op_cpu_type **ret)
{
	struct op_suggestion suggestion = { .typed = op_path_base(name) };

	for (size_t i = 0; i < OP_ARRAY_SIZE(types); i++) {
		const char *model = op_path_base(types[i].name);

		if (!strcasecmp(name, types[i].name) || !strcasecmp(name, model)) {
			*ret = &types[i];
			return NULL;
		}
		op_suggestion_offer(&suggestion, model);
	}
	if (suggestion.best)
		return op_error_new(OP_ERR_NOT_FOUND, "unknown CPU type \"%s\"; did you mean %s?",
				    name, suggestion.best);
	return op_error_new(OP_ERR_NOT_FOUND, "unknown CPU type \"%s\"; ophelp(1) lists the types",
			    name);
}

static bool is_among(const char *name, const char *names)
{
	for (struct op_span rest = op_span_of(names), word; op_next_word(&rest, &word);)
		if (op_span_is(word, name))
			return true;
	return false;
}

/* Cycles, bus cycles, instructions, the last-level cache's two events, and the two of branches. */
static bool is_architectural(const struct op_counter_code *code)
{
	static const uint32_t codes[] = { 0x003c, 0x013c, 0x00c0, 0x4f2e, 0x412e, 0x00c4, 0x00c5 };

	for (size_t i = 0; i < OP_ARRAY_SIZE(codes); i++)
		if ((code->mask << 8 | code->select) == codes[i])
			return true;
	return false;
}

static uint32_t find_counters(const struct op_counter_code *code, const struct op_cpu_type *type,
			      const char *pmu)
{
	const uint32_t all = (1U << type->nr_counters) - 1, select = code->select;

	if (type->family == OP_FAMILY_PENTIUM4)
		return select < OP_ARRAY_SIZE(pentium4_events) ? pentium4_events[select].counters
							       : 0;
	if (type->family == OP_FAMILY_INTEL && is_architectural(code))
		return all;
	for (size_t i = 0; pmu && i < OP_ARRAY_SIZE(constraints); i++)
		if (select >= constraints[i].first && select <= constraints[i].last &&
		    is_among(pmu, constraints[i].pmus))
			return constraints[i].counters;
	return type->family == OP_FAMILY_INTEL && select ? UNSURE : all;
}

void op_counter_code_constrain(struct op_counter_code *code, const struct op_cpu_type *type,
			       const char *pmu)
{
	const uint32_t counters = find_counters(code, type, pmu);

	code->is_unsure = counters == UNSURE;
	code->counters = code->is_unsure ? 0 : counters & ((1U << type->nr_counters) - 1);
}

uint32_t op_pentium4_position(const char *name)
{
	for (uint32_t position = 1; position < OP_ARRAY_SIZE(pentium4_events); position++)
		if (!strcasecmp(name, pentium4_events[position].name ?: ""))
			return position;
	return 0;
}

struct assignment {
	const struct op_counter_code *codes;
	unsigned nr_counters;
	int owners[32]; /* of each counter; -1 while it is free */
};

/* Takes a free counter if there is one, and else tries to move another event out of the way. */
static bool place(struct assignment *all, int event, uint32_t *visited)
{
	for (int evict = 0; evict <= 1; evict++) {
		for (unsigned counter = 0; counter < all->nr_counters; counter++) {
			int owner = all->owners[counter];
			uint32_t bit = 1U << counter;

			if (!(all->codes[event].counters & bit & ~*visited) ||
			    (owner >= 0) != evict)
				continue;
			*visited |= bit;
			if (owner < 0 || place(all, owner, visited)) {
				all->owners[counter] = event;
				return true;
			}
		}
	}
	return false;
}

bool op_counter_codes_assign(const struct op_counter_code *codes, size_t count,
			     unsigned nr_counters, unsigned *ret)
{
	struct assignment all = { .codes = codes, .nr_counters = OP_MIN(nr_counters, 32) };

	memset(all.owners, -1, sizeof(all.owners));
	for (size_t event = 0; event < count; event++)
		if (!place(&all, event, &(uint32_t){ 0 }))
			return false;
	for (unsigned counter = 0; counter < all.nr_counters; counter++)
		if (all.owners[counter] >= 0)
			ret[all.owners[counter]] = counter;
	return true;
}
