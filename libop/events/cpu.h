// SPDX-License-Identifier: GPL-3.0-or-later
/* This machine's CPU, and the CPU types of events/cpus.def with their counters. */
#pragma once

#include <stdint.h>

#include "libutil/error.h"

struct op_cpu {
	char name[96];
	double mhz; /* 0 if unknown */
	bool amd;
};

/* This machine's CPU. Cannot fail: what is unknown stays empty. */
void op_cpu_describe(struct op_cpu *ret);

/* CPUs of one family lay out their event registers alike. */
enum op_cpu_family {
	OP_FAMILY_INTEL,
	OP_FAMILY_AMD,
	OP_FAMILY_PENTIUM4,
	OP_NR_FAMILIES
};

struct op_cpu_type {
	const char *name; /* "x86-64/family10" */
	const char *pmu;  /* libpfm4's name; NULL for whichever it detects here */
	const char *title;
	enum op_cpu_family family;
	unsigned nr_counters;
};

/* Takes "i386/core_2" or just "core_2", in either case. An unknown name suggests the nearest. */
op_must_check struct op_error *op_cpu_type_find(const char *name, const struct op_cpu_type **ret);

struct op_counter_code {
	uint32_t select; /* on a Pentium 4, the position in Xen's own table */
	uint32_t mask;
	uint32_t counters; /* a bit for each counter that can count the event */
	uint32_t extra;	   /* the register's other bits: edge, invert, threshold */
	bool is_unsure;	   /* it is not known which counters can; @counters is then 0 */
};

/* Gives each of @codes a counter of its own, below @nr_counters. False if that is impossible. */
bool op_counter_codes_assign(const struct op_counter_code *codes, size_t count,
			     unsigned nr_counters, unsigned *ret);

/* Sets which counters can count @code on a CPU of @type, whose PMU libpfm4 calls @pmu. */
void op_counter_code_constrain(struct op_counter_code *code, const struct op_cpu_type *type,
			       const char *pmu);

/* The position of a Pentium 4's event in Xen's table, or 0. */
uint32_t op_pentium4_position(const char *name);
