// SPDX-License-Identifier: GPL-3.0-or-later
/* The kernel that every guest of a replay runs. */
#pragma once

#include <inttypes.h>

#include "libop/image/kernel.h"
#include "libutil/buffer.h"

#define CODE_SIZE 0x40000
#define GUEST_TEXT UINT64_C(0xffffffff81000000)

static inline struct op_error *make_guest_kernel(struct op_kernel **ret)
{
	op_autobuffer struct op_buffer map = { 0 };

	op_buffer_printf(&map, "%" PRIx64 " T _stext\n", GUEST_TEXT);
	for (uint64_t at = 0; at <= CODE_SIZE; at += 256)
		op_buffer_printf(&map, "%" PRIx64 " T guest_%" PRIx64 "\n", GUEST_TEXT + at, at);
	op_buffer_printf(&map, "%" PRIx64 " T _etext\n", GUEST_TEXT + CODE_SIZE + 256);
	return op_kernel_read_bytes(map.data, map.size, ret);
}
