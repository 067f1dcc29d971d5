// SPDX-License-Identifier: GPL-3.0-or-later
/* Why code inside a guest has no name, and how to supply one. */
#pragma once

#include "pp/symbols/resolve.h"

/* Appends unescaped text to both. */
void op_put_guest_reason(const struct op_resolution *resolution, struct op_buffer *cause,
			 struct op_buffer *remedy);
