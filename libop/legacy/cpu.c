// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/legacy/cpu.h"

#include <string.h>

#include "libutil/cleanup.h"

#define RENUMBERED_IN 0x13
#define ABSENT (-1)

static const struct {
	int64_t before, since; /* its number before and since the renumbering */
	const char *type, *name;
} cpus[] = {
	{ 0, 0, "i386/ppro", "Pentium Pro" },
	{ 1, 1, "i386/pii", "Pentium II" },
	{ 2, 2, "i386/piii", "Pentium III" },
	{ 3, 3, "i386/athlon", "Athlon" },
	{ 4, 4, "timer", "CPU with timer interrupt" },
	{ 6, 5, "i386/p4", "Pentium 4" },
	{ 10, 6, "x86-64/hammer", "AMD64 K8" },
	{ 11, 7, "i386/p4-ht", "Pentium 4 with Hyper-Threading" },
	{ 17, 9, "i386/p6_mobile", "Pentium M" },
	{ 38, 30, "i386/core", "Core Solo or Duo" },
	{ 40, 32, "i386/core_2", "Core 2" },
	{ 44, 35, "x86-64/family10", "AMD64 family10" },
	{ 52, 41, "i386/arch_perfmon", "Intel with architectural counters" },
	{ 53, 42, "x86-64/family11h", "AMD64 family11h" },
	{ 56, 44, "i386/core_i7", "Intel Core i7" },
	{ 57, 45, "i386/atom", "Intel Atom" },
	{ 59, 47, "i386/nehalem", "Intel Nehalem" },
	{ 63, 51, "x86-64/family12h", "AMD64 family12h" },
	{ 64, 52, "x86-64/family14h", "AMD64 family14h" },
	{ 65, 53, "x86-64/family15h", "AMD64 family15h" },
	{ 66, 54, "i386/westmere", "Intel Westmere" },
	{ 69, 57, "i386/sandybridge", "Intel Sandy Bridge" },
	{ 75, 63, "i386/ivybridge", "Intel Ivy Bridge" },
	{ 79, 67, "i386/haswell", "Intel Haswell" },
	{ 81, 69, "x86-64/generic", "AMD64 generic" },
	{ ABSENT, 74, "i386/silvermont", "Intel Silvermont" },
	{ ABSENT, 77, "i386/broadwell", "Intel Broadwell" },
	{ ABSENT, 80, "i386/skylake", "Intel Skylake" },
	{ ABSENT, 81, "i386/goldmont", "Intel Goldmont" },
	{ ABSENT, 82, "i386/goldmontplus", "Intel Goldmont Plus" },
	{ ABSENT, 86, "i386/knightslanding", "Intel Knights Landing" },
};

const char *op_legacy_cpu_name(uint32_t version, uint32_t number)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(cpus); i++)
		if (number == (version < RENUMBERED_IN ? cpus[i].before : cpus[i].since))
			return cpus[i].name;
	return NULL;
}

const char *op_legacy_cpu_type(const char *name)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(cpus); i++)
		if (!strcmp(name, cpus[i].name))
			return cpus[i].type;
	return NULL;
}
