// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Runs the instructions of an entry in .eh_frame. Anyone can run a binary, so this allocates
 * nothing and takes bounded time. libdw does neither: six bytes can make it fill gigabytes.
 */
#pragma once

#include "daemon/unwind/frame_entry.h"
#include "daemon/unwind/rule.h"

/* Fills @rule, in a zeroed op_rule_room, for an @address in the function. False if it has none. */
bool op_frame_program_run(const struct op_frame_entry *entry, uint64_t address,
			  struct op_rule *rule);
