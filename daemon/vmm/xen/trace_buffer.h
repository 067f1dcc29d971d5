// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The memory in which Xen traces one physical @cpu: at least a page, and less than 1 GB. */
struct op_trace_buffer {
	uint32_t cpu;
	void *memory;
	size_t size;
};
