// SPDX-License-Identifier: GPL-3.0-or-later
/* The CPU types that old sample files give by number. */
#pragma once

#include <stdint.h>

/* As in "CPU: NAME". NULL for a type that is not x86. */
const char *op_legacy_cpu_name(uint32_t version, uint32_t number);

/* "i386/core_2" or "timer", for a name that op_legacy_cpu_name() gave; else NULL. */
const char *op_legacy_cpu_type(const char *name);
