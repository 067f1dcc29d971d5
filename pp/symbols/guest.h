// SPDX-License-Identifier: GPL-3.0-or-later
/* Tells what is a guest's. Whatever a guest says of itself may be a lie, and holds for it alone. */
#pragma once

#include "libop/store/slice.h"
#include "libutil/buffer.h"

/* @domain is a position in @slice, or OP_NONE. */
static inline bool op_is_guest(const struct op_slice *slice, uint32_t domain)
{
	return domain != OP_NONE && !slice->domains.items[domain].local;
}

/* Whether @image is a guest's file, vDSO, anonymous code or module, with a path of its choosing. */
bool op_image_is_inside_guest(const struct op_slice *slice, const struct op_image *image);

/* Appends the name of @domain as one word, or "domainID" if it has none. Unescaped. */
void op_domain_word(struct op_buffer *out, const struct op_domain *domain);
