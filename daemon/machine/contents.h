// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What a mapping holds, where its record does not say. A part of an archive may be an ELF file, and
 * anonymous memory may be a copy of the file that it has replaced, as loaders of huge pages make.
 * Each is found out at a sample, and then gets a region of its own in the process's space.
 */
#pragma once

#include "daemon/machine/machine.h"

/*
 * The code that @process has at @address, or NULL. Valid until the next call, or record. Not for an
 * opaque machine. False when out of memory.
 */
op_must_check bool op_machine_mapping(struct op_machine *machine, struct op_process *process,
				      uint64_t address, uint64_t time_ns,
				      const struct op_mapping **ret);
