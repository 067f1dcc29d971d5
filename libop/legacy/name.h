// SPDX-License-Identifier: GPL-3.0-or-later
/* What the path of an old sample file says: APP/{dep}/IMAGE[/{cg}/CALLEE]/EVENT.COUNT.MASK.T.T.C */
#pragma once

#include "libutil/index.h"
#include "libutil/text.h"

enum op_legacy_form {
	OP_LEGACY_ABSENT,
	OP_LEGACY_ROOT,
	OP_LEGACY_KERN,
	OP_LEGACY_ANON,
};

/* The spans point into the path. */
struct op_legacy_place {
	enum op_legacy_form form;
	struct op_span name; /* "/a/b", "/module", or of an anonymous region "[vdso]" */

	/* Of an anonymous region. */
	uint32_t tgid;
	uint64_t start, end;
	struct op_span folder; /* the path up to it, where any TGID.jo lies */
};

struct op_legacy_name {
	struct op_legacy_place application, image, callee;
	struct op_span event;
	uint32_t count, mask;
	uint32_t tgid, tid, cpu; /* OP_NONE for "all" */
};

/* @path begins with {root} or {kern}. */
bool op_legacy_parse_name(struct op_span path, struct op_legacy_name *ret);
