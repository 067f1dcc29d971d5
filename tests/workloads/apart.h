// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

/* GCC must not inline such a function, clone it, or merge it with one that is the same. */
#define KEPT_APART __attribute__((noipa)) // NOLINT(clang-diagnostic-unknown-attributes)
