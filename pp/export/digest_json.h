// SPDX-License-Identifier: GPL-3.0-or-later
/* A digest as the page reads it. page/document.d.ts describes the members. */
#pragma once

#include "pp/export/digest.h"

/* Appends members to an open object. */
op_must_check struct op_error *op_digest_put_json(struct op_buffer *out,
						  const struct op_digest *digest);
