// SPDX-License-Identifier: GPL-3.0-or-later
/* The one user of libpfm4, which is initialised on first use. One thread. */
#pragma once

#include <linux/perf_event.h>

#include "libop/events/event.h"
#include "libutil/error.h"

#define OP_MAX_MASKS 128

struct op_pmu {
	const char *name, *title; /* NULL if libpfm4 does not know the CPU: it then has no events */
	int first_event;
	bool pentium4;
	bool architectural; /* Intel's few events that every kind of core has */
	int id;
};

/* The PMU that libpfm4 calls @name, present or not, or this machine's for NULL. */
void op_pmu_find(const char *name, struct op_pmu *ret);

/* Start with @pmu zeroed. Moves it on to the next PMU of this machine's cores, if there is one. */
bool op_pmu_next_present(struct op_pmu *pmu);

struct op_unit_mask {
	const char *name, *description;
	uint64_t value;
};

/* The strings are static. */
struct op_pmu_event {
	int id;
	char name[OP_EVENT_NAME_SIZE]; /* in upper case */
	const char *description;
	uint64_t code;
	struct op_unit_mask masks[OP_MAX_MASKS];
	size_t nr_masks;
	bool has_default; /* where libpfm4 has none, the first mask is ours */
	size_t default_mask;
};

/* Start with @event's id at -1. Moves it on to the next event of @pmu, if there is one. */
bool op_pmu_next_event(const struct op_pmu *pmu, struct op_pmu_event *event);
bool op_pmu_find_event(const struct op_pmu *pmu, const char *name, struct op_pmu_event *ret);

struct op_pmu_encoding {
	uint32_t select, mask, extra;
	bool plain; /* select and mask say it all: no threshold, edge or second register */
	const char *mask_description;
	struct perf_event_attr attr; /* its type and configs */
};

/* @mask is a number, names joined by '+', or "" for the default. */
op_must_check struct op_error *op_pmu_encode(const struct op_pmu *pmu,
					     const struct op_pmu_event *event, const char *mask,
					     bool kernel, bool user, struct op_pmu_encoding *ret);
