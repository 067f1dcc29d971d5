// SPDX-License-Identifier: GPL-3.0-or-later
/* Names and paths are arbitrary bytes. These make them safe to show. */
#pragma once

#include <stdint.h>

#include "libutil/buffer.h"

/* The size of the valid UTF-8 sequence at the start of the non-empty string @text, or 0. */
size_t op_utf8_decode(const char *text, uint32_t *ret);

/*
 * Appends @text as one line of valid UTF-8 that cannot steer a terminal: control characters,
 * direction overrides and invalid bytes become \xNN. Backslashes stay, so this is for eyes only.
 */
void op_escape(struct op_buffer *out, const char *text);
