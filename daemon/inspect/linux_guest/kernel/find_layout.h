// SPDX-License-Identifier: GPL-3.0-or-later
/* Reads the layout of a guest's kernel from the BTF in its memory. Thread-safe. */
#pragma once

#include "daemon/inspect/linux_guest/kernel/kernel.h"

/* The error says why the guest's programs cannot be known, in words for the user. */
op_must_check struct op_error *op_guest_find_layout(const struct op_guest_frames *frames,
						    const struct op_guest_landmarks *landmarks,
						    struct op_linux_layout *ret);
