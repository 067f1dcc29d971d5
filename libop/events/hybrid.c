// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/events/hybrid.h"

#include <errno.h>

#include "libop/events/encode.h"
#include "libop/events/probe.h"

/* Each kind has its own choice of the generic events. Other refusals come again when it is used. */
static bool kernel_knows(struct op_core_code code)
{
	const struct perf_event_attr attr = op_attr_with_code(
		(struct perf_event_attr){
			.size = sizeof(attr), .disabled = 1, .exclude_kernel = 1, .exclude_hv = 1 },
		code);
	op_autoclose int fd = -1;
	op_autoerror struct op_error *err = op_perf_open_counter(&attr, "", 0, -1, &fd);

	return !err || (err->errnum != ENOENT && err->errnum != EINVAL);
}

struct op_error *op_core_codes_find(const struct op_event_spec *spec,
				    const struct perf_event_attr *attr, struct op_core_codes *ret)
{
	const struct op_core_kinds kinds = op_core_kinds_here();
	struct op_core_codes codes = { .is_hybrid =
					       kinds.count && attr->type != PERF_TYPE_SOFTWARE };

	if (!codes.is_hybrid)
		codes.items[codes.count++] = op_core_code_of(attr);
	for (size_t i = 0; codes.is_hybrid && i < kinds.count; i++) {
		struct op_core_code code;
		size_t used = strlen(codes.lacking);

		if (op_event_for_core(spec, &kinds.items[i], &code) && kernel_knows(code))
			codes.items[codes.count++] = code;
		else
			snprintf(codes.lacking + used, sizeof(codes.lacking) - used, "%s%s",
				 used ? " and " : "", kinds.items[i].title);
	}
	if (!codes.count)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "the %s of this CPU cannot count %s; choose another event",
				    codes.lacking, spec->name);
	*ret = codes;
	return NULL;
}
