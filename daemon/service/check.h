// SPDX-License-Identifier: GPL-3.0-or-later
/* `opcontrol --check`: what this machine can do. */
#pragma once

#include "libop/settings/settings.h"

/*
 * Appends a line for each source and symbol origin, as "NAME: usable: DETAIL" or
 * "NAME: not usable: CAUSE; REMEDY". Changes nothing.
 */
void op_check_machine(const struct op_settings *settings, struct op_buffer *out);
