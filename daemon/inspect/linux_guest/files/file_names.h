// SPDX-License-Identifier: GPL-3.0-or-later
/* Gives the frames of a slice the names that have been found in a guest's binaries. */
#pragma once

#include "daemon/inspect/linux_guest/memory/view.h"
#include "libop/store/slice.h"
#include "libutil/map.h"

/* @binaries has a struct op_guest_binary for each value. False when out of memory. */
op_must_check bool op_file_names_settle(const struct op_map *binaries, struct op_linux_view *view,
					struct op_slice *slice, uint32_t domain);
