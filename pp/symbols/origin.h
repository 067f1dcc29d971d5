// SPDX-License-Identifier: GPL-3.0-or-later
/* Puts into words where an image's names came from, and why some are missing. */
#pragma once

#include "pp/symbols/image_origin.h"
#include "pp/symbols/resolve.h"

/*
 * Warns of a file that is missing or has changed, unless @strings shows that the same was said
 * before. The strings of @ret are those of @strings.
 */
op_must_check struct op_error *op_origin_describe(const struct op_resolution *resolution,
						  struct op_strings *strings,
						  struct op_image_origin *ret);
