// SPDX-License-Identifier: GPL-3.0-or-later
/* The list of a CPU's events, in OProfile's layouts. */
#pragma once

#include "libop/events/cpu.h"

/* The display name of @type, or of this machine's CPU for NULL, whose name then lies in @cpu. */
const char *op_listing_title(const struct op_cpu_type *type, struct op_cpu *cpu);

/* Writes the events of @type, or for NULL those that are usable on this machine. */
void op_listing_write(FILE *out, const struct op_cpu_type *type, bool xml);
