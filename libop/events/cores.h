// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The kinds of core of a hybrid Intel CPU. Linux gives each a PMU of its own, and an event belongs
 * to one PMU. On another kind's CPU it fails to open, with ENOENT. On a task it opens, and then
 * runs only while the task is on its kind.
 */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

#define OP_MAX_CORE_KINDS 3

struct op_core_kind {
	const char *title; /* "E-cores" */
	uint32_t type;	   /* of its PMU */
};

struct op_core_kinds {
	struct op_core_kind items[OP_MAX_CORE_KINDS];
	size_t count; /* 0 if the CPU is not hybrid */
};

struct op_core_kinds op_core_kinds_here(void);

/* What selects an event in a struct perf_event_attr. */
struct op_core_code {
	uint32_t type;
	uint64_t config, config1, config2;
};

static inline struct op_core_code op_core_code_of(const struct perf_event_attr *attr)
{
	return (struct op_core_code){ attr->type, attr->config, attr->config1, attr->config2 };
}

static inline struct perf_event_attr op_attr_with_code(struct perf_event_attr attr,
						       struct op_core_code code)
{
	attr.type = code.type;
	attr.config = code.config;
	attr.config1 = code.config1;
	attr.config2 = code.config2;
	return attr;
}

/* One of perf's generic events on @kind. Without the type, Linux would take a task's P-cores. */
static inline struct op_core_code op_generic_code_on(const struct op_core_kind *kind,
						     struct op_core_code generic)
{
	generic.config |= (uint64_t)kind->type << 32;
	return generic;
}
