// SPDX-License-Identifier: GPL-3.0-or-later
/* The events that work on every CPU: events/names.def and events/meanings.def. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>

#include "libop/events/cpu.h"
#include "libop/events/event.h"

struct op_event_meaning {
	uint64_t minimum;
	uint32_t rarity; /* about how many cycles pass between two of them; 0 for very many */
	enum op_unit unit;
	uint64_t perf_config;
	uint32_t perf_type;
	struct op_counter_code codes[OP_NR_FAMILIES]; /* select and mask; select 0 for none */
	const char *description;
};

struct op_portable_event {
	const char *name;
	const struct op_event_meaning *meaning;
	uint32_t mask;
};

/* Each in turn, then NULL. */
const struct op_portable_event *op_portable_event_at(size_t position);

/* In either case. NULL if @name is not one of ours. */
const struct op_portable_event *op_portable_event_find(const char *name);

/* Our name for @word, which may be perf's. Else @word itself. */
const char *op_event_canonical_name(const char *word);
