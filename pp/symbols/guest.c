// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/guest.h"

#include <inttypes.h>

bool op_image_is_inside_guest(const struct op_slice *slice, const struct op_image *image)
{
	return op_is_guest(slice, image->domain) &&
	       (image->kind == OP_IMAGE_FILE || image->kind == OP_IMAGE_VDSO ||
		image->kind == OP_IMAGE_ANON || image->kind == OP_IMAGE_MODULE);
}

void op_domain_word(struct op_buffer *out, const struct op_domain *domain)
{
	/* Whoever names a guest must not be able to add a column to a row, or pose as a path. */
	for (const char *at = domain->name; *at; at++)
		op_buffer_put(out, *at == ' ' || *at == '/' ? "_" : at, 1);
	if (!*domain->name)
		op_buffer_printf(out, "domain%" PRIu32, domain->id);
}
