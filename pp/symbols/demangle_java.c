// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/demangle_java.h"

/* Takes the text before the next @end off @rest, and that too. False if it is missing or empty. */
static bool take_until(struct op_span *rest, char end, struct op_span *ret)
{
	const char *found = memchr(rest->at, end, rest->size);

	if (!found || found == rest->at)
		return false;
	*ret = (struct op_span){ rest->at, found - rest->at };
	*rest = (struct op_span){ found + 1, rest->size - ret->size - 1 };
	return true;
}

static bool put_class(struct op_buffer *out, struct op_span *rest)
{
	struct op_span name;

	if (!op_span_eat(rest, "L") || !take_until(rest, ';', &name))
		return false;
	for (size_t i = 0; i < name.size; i++)
		op_buffer_put(out, name.at[i] == '/' ? "." : &name.at[i], 1);
	return true;
}

static bool put_primitive(struct op_buffer *out, struct op_span *rest)
{
	static const char *const types[][2] = {
		{ "B", "byte" }, { "C", "char" }, { "D", "double" }, { "F", "float" },
		{ "I", "int" },	 { "J", "long" }, { "S", "short" },  { "Z", "boolean" },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(types); i++) {
		if (op_span_eat(rest, types[i][0])) {
			op_buffer_puts(out, types[i][1]);
			return true;
		}
	}
	return false;
}

static bool put_type(struct op_buffer *out, struct op_span *rest)
{
	size_t dimensions = 0;

	while (op_span_eat(rest, "["))
		dimensions++;
	if (!put_primitive(out, rest) && !put_class(out, rest))
		return false;
	for (; dimensions; dimensions--)
		op_buffer_puts(out, "[]");
	return true;
}

static bool put_call(struct op_buffer *out, struct op_span *rest)
{
	struct op_span method;

	if (!put_class(out, rest) || !take_until(rest, '(', &method))
		return false;
	op_buffer_printf(out, ".%.*s(", OP_SPAN_ARGS(method));
	for (const char *separator = ""; !op_span_eat(rest, ")"); separator = ", ") {
		op_buffer_puts(out, separator);
		if (!put_type(out, rest))
			return false;
	}
	op_buffer_puts(out, ")");
	return true;
}

bool op_demangle_java(struct op_buffer *out, struct op_span raw)
{
	op_autobuffer struct op_buffer result = { 0 }, call = { 0 };
	struct op_span rest = raw;

	if (!put_call(&call, &rest))
		return false;
	if (op_span_eat(&rest, "V"))
		op_buffer_puts(&result, "void");
	else if (!put_type(&result, &rest))
		return false;
	/* "~N" tells compilations of one method apart; "%N" and "#N" mark code that overlapped. */
	if ((rest.size && !strchr("~%#", *rest.at)) || result.failed || call.failed)
		return false;
	op_buffer_printf(out, "%s %s%.*s", op_buffer_text(&result), op_buffer_text(&call),
			 OP_SPAN_ARGS(rest));
	return true;
}
