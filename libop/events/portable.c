// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/events/portable.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
#define MEANING(id, ...) MEANS_##id,
#include "events/meanings.def"
#undef MEANING
};

static const struct op_event_meaning meanings[] = {
#define CODE(event_select, unit_mask)                         \
	{                                                     \
		.select = (event_select), .mask = (unit_mask) \
	}
#define NO_CODE CODE(0, 0)
#define PERF_COUNT_CACHED(cache, operation, result)                              \
	(PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
	 PERF_COUNT_HW_CACHE_RESULT_##result << 16)
#define MEANING(id, unit, minimum, rarity, type, config, intel, amd, pentium4, description) \
	{ minimum,	    rarity,                                                         \
	  OP_UNIT_##unit,   PERF_COUNT_##config,                                            \
	  PERF_TYPE_##type, { intel, amd, pentium4 },                                       \
	  description },
#include "events/meanings.def"
};

static const struct op_portable_event events[] = {
#define NAME(name, meaning, mask) { name, &meanings[MEANS_##meaning], mask },
#include "events/names.def"
};

const struct op_portable_event *op_portable_event_at(size_t position)
{
	return position < OP_ARRAY_SIZE(events) ? &events[position] : NULL;
}

const struct op_portable_event *op_portable_event_find(const char *name)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(events); i++)
		if (!strcasecmp(name, events[i].name))
			return &events[i];
	return NULL;
}

const char *op_event_canonical_name(const char *word)
{
	static const struct {
		const char *word, *name;
	} aliases[] = {
#define ALIAS(word, name) { word, name },
#include "events/aliases.def"
	};
	char plain[OP_EVENT_NAME_SIZE];

	snprintf(plain, sizeof(plain), "%s", word);
	for (char *hyphen; (hyphen = strchr(plain, '-'));)
		*hyphen = '_';
	for (size_t i = 0; i < OP_ARRAY_SIZE(aliases); i++)
		if (!strcasecmp(plain, aliases[i].word))
			return aliases[i].name;

	const struct op_portable_event *own = op_portable_event_find(plain);

	return own ? own->name : word;
}
