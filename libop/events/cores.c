// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/events/cores.h"

#include "libutil/file.h"

struct op_core_kinds op_core_kinds_here(void)
{
	static const struct {
		const char *path, *title;
	} pmus[OP_MAX_CORE_KINDS] = {
		{ "/sys/bus/event_source/devices/cpu_core/type", "P-cores" },
		{ "/sys/bus/event_source/devices/cpu_atom/type", "E-cores" },
		{ "/sys/bus/event_source/devices/cpu_lowpower/type", "low-power cores" },
	};
	struct op_core_kinds kinds = { 0 };

	for (size_t i = 0; i < OP_ARRAY_SIZE(pmus); i++) {
		op_autobuffer struct op_buffer text = { 0 };
		uint64_t type;

		if (!op_failed(op_file_read(AT_FDCWD, pmus[i].path, 64, &text)) &&
		    op_span_number(op_span_trim(op_buffer_span(&text)), 10, &type) &&
		    type <= UINT32_MAX)
			kinds.items[kinds.count++] = (struct op_core_kind){ pmus[i].title, type };
	}
	return kinds;
}
