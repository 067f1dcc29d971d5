// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/image/alias.h"

#include "libutil/cleanup.h"
#include "libutil/text.h"

bool op_alias_is_section_marker(const char *name)
{
	static const char *const markers[] = {
		"_text",       "_stext",      "_etext",	      "_sinittext", "_einittext",
		"_stextentry", "_etextentry", "__init_begin", "__init_end", "__etext",
	};

	if (name[0] != '_')
		return false;

	struct op_span span = op_span_of(name);

	if (name[1] == '_' && span.at[span.size - 1] == 't' &&
	    op_span_eat_suffix(&span, "_text_start"))
		return true;
	if (name[1] == '_' && span.at[span.size - 1] == 'd' &&
	    op_span_eat_suffix(&span, "_text_end"))
		return true;
	for (size_t i = 0; span.size <= strlen("__init_begin") && i < OP_ARRAY_SIZE(markers); i++)
		if (!strcmp(name, markers[i]))
			return true;
	return false;
}

/* Real functions have such names too, so these only lose to an alias. */
static bool looks_like_marker(const char *name)
{
	static const char *const prefixes[] = { "__pfx_",   "__cfi_",  "__pi_",
						"__start_", "__stop_", "__end_" };
	struct op_span span = op_span_of(name);

	for (size_t i = 0; i < OP_ARRAY_SIZE(prefixes); i++)
		if (op_span_eat(&span, prefixes[i]))
			return true;
	return op_span_eat(&span, "__") &&
	       (op_span_eat_suffix(&span, "_start") || op_span_eat_suffix(&span, "_end"));
}

/* Lower is better. */
static uint64_t rank(const char *name, enum op_binding binding)
{
	uint64_t marker = op_alias_is_section_marker(name) ? 2 : looks_like_marker(name);
	uint64_t underscores = OP_MIN(strspn(name, "_"), UINT8_MAX);

	return marker << 56 | (uint64_t)(binding == OP_BIND_LOCAL) << 48 | underscores << 40 |
	       (uint64_t)binding << 32 | (uint32_t)strlen(name);
}

int op_alias_compare(const char *a, enum op_binding a_binding, const char *b,
		     enum op_binding b_binding)
{
	uint64_t a_rank = rank(a, a_binding), b_rank = rank(b, b_binding);

	return a_rank != b_rank ? OP_COMPARE(a_rank, b_rank) : strcmp(a, b);
}
