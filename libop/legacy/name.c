// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/legacy/name.h"

/* Takes what follows the last @separator off @rest, and that with it. */
static bool cut_last(struct op_span *rest, char separator, struct op_span *ret)
{
	const char *found = rest->size ? memrchr(rest->at, separator, rest->size) : NULL;

	if (!found)
		return false;
	*ret = (struct op_span){ found + 1, rest->at + rest->size - found - 1 };
	rest->size = found - rest->at;
	return true;
}

/* The same for what follows the first @marker. */
static bool cut_at(struct op_span *rest, const char *marker, struct op_span *ret)
{
	const char *found = memmem(rest->at, rest->size, marker, strlen(marker));

	if (!found)
		return false;
	*ret = (struct op_span){ found, rest->at + rest->size - found };
	rest->size = found - rest->at;
	return op_span_eat(ret, marker);
}

/* Unsigned numbers were printed as signed ones. */
static bool parse_number(struct op_span text, uint32_t *ret)
{
	bool negative = op_span_eat(&text, "-");
	uint64_t value;

	if (!op_span_number(text, 10, &value) || value > UINT32_MAX)
		return false;
	*ret = negative ? -value : value;
	return true;
}

static bool cut_number(struct op_span *rest, uint32_t *ret)
{
	struct op_span field;

	return cut_last(rest, '.', &field) && parse_number(field, ret);
}

static bool cut_id(struct op_span *rest, uint32_t *ret)
{
	*ret = OP_NONE;
	return op_span_eat_suffix(rest, ".all") || cut_number(rest, ret);
}

static bool cut_address(struct op_span *rest, uint64_t *ret)
{
	struct op_span field;

	return cut_last(rest, '.', &field) && op_span_number(field, 16, ret);
}

/* "{anon}/TGID.START.END" or "{anon:NAME}/TGID.START.END", within the path that begins at @path. */
static bool parse_region(struct op_span text, const char *path, struct op_legacy_place *ret)
{
	struct op_span range;

	if (!cut_last(&text, '/', &range) || !cut_address(&range, &ret->end) ||
	    !cut_address(&range, &ret->start) || !parse_number(range, &ret->tgid))
		return false;
	ret->form = OP_LEGACY_ANON;
	ret->folder = (struct op_span){ path, text.at + text.size - path };
	if (op_span_is(text, "{anon}"))
		ret->name = op_span_of("anon");
	else if (op_span_eat(&text, "{anon:") && op_span_eat_suffix(&text, "}"))
		ret->name = text;
	return ret->name.size > 0;
}

static bool parse_place(struct op_span text, const char *path, struct op_legacy_place *ret)
{
	if (op_span_eat(&text, "{root}"))
		ret->form = OP_LEGACY_ROOT;
	else if (op_span_eat(&text, "{kern}"))
		ret->form = OP_LEGACY_KERN;
	else
		return parse_region(text, path, ret);
	ret->name = text;
	return text.size > 1 && text.at[0] == '/';
}

bool op_legacy_parse_name(struct op_span path, struct op_legacy_name *ret)
{
	struct op_span file, image, callee;

	*ret = (struct op_legacy_name){ 0 };
	if (!cut_last(&path, '/', &file) || !cut_id(&file, &ret->cpu) ||
	    !cut_id(&file, &ret->tid) || !cut_id(&file, &ret->tgid) ||
	    !cut_number(&file, &ret->mask) || !cut_number(&file, &ret->count) || !file.size ||
	    !cut_at(&path, "/{dep}/", &image))
		return false;
	ret->event = file;
	if (cut_at(&image, "/{cg}/", &callee) && !parse_place(callee, path.at, &ret->callee))
		return false;
	return parse_place(path, path.at, &ret->application) &&
	       parse_place(image, path.at, &ret->image);
}
