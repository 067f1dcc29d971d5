// SPDX-License-Identifier: GPL-3.0-or-later
/* Settings as `opcontrol --status` shows them. */
#pragma once

#include "libop/settings/settings.h"

/* Appends OProfile's lines in its order, then ours. Paths and names are escaped for a terminal. */
void op_settings_describe(const struct op_settings *settings, struct op_buffer *out);
