// SPDX-License-Identifier: GPL-3.0-or-later
/* Tells a user's own builds, which the next build will overwrite, from the system's files. */
#pragma once

#include "libop/settings/settings.h"

/* Whether @keeping covers the file at @path, which @handle pins. It asks no file system. */
bool op_is_kept_build(enum op_keeping keeping, const char *path, int handle);
