// SPDX-License-Identifier: GPL-3.0-or-later
/* The numbers of .eh_frame, each of which is stored in a format that an encoding names. */
#pragma once

#include <dwarf.h>

#include "libutil/cursor.h"

/* @is_wide tells that addresses have 64 bits. An unknown format fails @in. */
static inline uint64_t op_eh_number(struct op_cursor *in, bool is_wide, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return is_wide ? op_cursor_u64(in) : op_cursor_u32(in);
	case DW_EH_PE_uleb128:
		return op_cursor_varint(in);
	case DW_EH_PE_udata2:
		return op_cursor_u16(in);
	case DW_EH_PE_sdata2:
		return (int16_t)op_cursor_u16(in);
	case DW_EH_PE_udata4:
		return op_cursor_u32(in);
	case DW_EH_PE_sdata4:
		return (int32_t)op_cursor_u32(in);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return op_cursor_u64(in);
	default:
		op_cursor_fail(in);
		return 0;
	}
}
