// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * libdw believes an unwind program: six bytes that name a high register make it fill gigabytes.
 * Anyone can run a binary, so every program that libdw could reach is looked over first.
 */
#pragma once

#include <libelf.h>
#include <stdbool.h>

/*
 * Whether the tables of @elf are cheap to run. @frames is its first .eh_frame, or NULL to go by the
 * segments. @index is the last .eh_frame_hdr before that, or NULL.
 */
bool op_cfi_is_cheap(Elf *elf, Elf_Scn *frames, Elf_Scn *index);
