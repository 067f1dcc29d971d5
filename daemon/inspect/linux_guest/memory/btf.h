// SPDX-License-Identifier: GPL-3.0-or-later
/* BTF is the description of its own types that Linux carries. */
#pragma once

#include "daemon/inspect/linux_guest/memory/layout.h"
#include "libutil/error.h"

/*
 * Fills in the fields and constants of @layout from @btf, whose bytes may be hostile. Fails, in
 * words for the user, if one is missing without which no process can be found. Thread-safe.
 */
op_must_check struct op_error *op_linux_layout_from_btf(const void *btf, size_t size,
							struct op_linux_layout *layout);
