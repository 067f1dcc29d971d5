// SPDX-License-Identifier: GPL-3.0-or-later
/* The vDSO is in no file, so it is taken from memory. */
#pragma once

#include "daemon/inspect/capture/locate.h"

/* False for a mapping of the vDSO of another ABI than ours, which is that of 32-bit programs. */
bool op_vdso_is_native(const struct op_mapped_file *file);

/* Puts the vDSO into a memfd. Another ABI's can be had only while its process lives. */
struct op_located op_vdso_locate(const struct op_mapped_file *file, struct op_backoff *backoff);
