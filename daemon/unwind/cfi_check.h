// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * libdw believes an unwind program: six bytes that name a high register make it fill gigabytes.
 * Anyone can run a binary, so every program that libdw could reach is looked over first.
 */
#pragma once

#include "daemon/unwind/section.h"

/* Whether the .eh_frame in @frames is cheap to run. Its @index may be empty. */
bool op_cfi_is_cheap(struct op_elf_kind kind, const struct op_unwind_section *index,
		     const struct op_unwind_section *frames);
