// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A symbol is "caml", a module, a separator and a value. The separator is "__" up to OCaml 5.0, and
 * since then "." or, where the assembler or debugger cannot take that, "$". Build systems join the
 * parts of a module's name by "__" in every release. "$" and two hex digits stand for any byte.
 */
#include "pp/symbols/demangle_ocaml.h"

#include <ctype.h>

struct symbol {
	struct op_span module, value;
	bool doubles_escapes; /* as "$$2b", because "$" is the separator */
};

static bool is_upper(char letter)
{
	return letter >= 'A' && letter <= 'Z';
}

static struct op_span after(struct op_span text, size_t size)
{
	return (struct op_span){ text.at + size, text.size - size };
}

static bool begins_with(struct op_span text, const char *prefix)
{
	return op_span_eat(&text, prefix);
}

/* Compilers of C add a dot too, as in "camlInit.part.0"; but never one of these endings. */
static bool ends_as_function(struct op_span value)
{
	const size_t size = value.size;

	if (op_span_is(value, "entry") || op_span_eat_suffix(&value, ".entry") ||
	    op_span_eat_suffix(&value, "code_begin") || op_span_eat_suffix(&value, "code_end") ||
	    op_span_eat_suffix(&value, "_code"))
		return true;
	while (value.size && isdigit((unsigned char)value.at[value.size - 1]))
		value.size--;
	return value.size < size && op_span_eat_suffix(&value, "_");
}

static bool split(struct op_span name, size_t at, const char *separator, struct symbol *ret)
{
	*ret = (struct symbol){ { name.at, at },
				after(name, at + strlen(separator)),
				*separator == '$' };
	return ret->value.size && (*separator == '_' || ends_as_function(ret->value));
}

/* Only a module begins with a capital, so the separator is the first that follows the last such. */
static bool parse(struct op_span name, struct symbol *ret)
{
	const char *dot = memchr(name.at, '.', name.size), *separator = NULL;
	size_t found = 0;

	if (dot)
		return split(name, dot - name.at, ".", ret);
	for (size_t at = 1, in_module = true; at + 1 < name.size; at++) {
		struct op_span rest = after(name, at);
		const char *here = begins_with(rest, "__") ? "__" : NULL;

		/* No value begins with a digit, and the escape of a prime does. */
		if (in_module && rest.at[0] == '$' && !isdigit((unsigned char)rest.at[1]))
			here = "$";
		if (!here)
			continue;
		if (in_module) {
			found = at;
			separator = here;
		}
		rest = after(rest, strlen(here));
		in_module = rest.size && is_upper(*rest.at);
		at += strlen(here) - 1;
	}
	return separator && split(name, found, separator, ret);
}

static bool eat_escape(struct op_span *rest, const char *prefix, char *ret)
{
	struct op_span text = *rest;
	uint64_t byte;

	if (!op_span_eat(&text, prefix) || text.size < 2 ||
	    !op_span_number((struct op_span){ text.at, 2 }, 16, &byte) || !byte)
		return false;
	*rest = after(text, 2);
	*ret = (char)byte;
	return true;
}

static void put_part(struct op_buffer *out, const struct symbol *symbol, bool is_module)
{
	struct op_span rest = is_module ? symbol->module : symbol->value;

	while (rest.size) {
		char byte = '.';

		if (!eat_escape(&rest, symbol->doubles_escapes ? "$$" : "$", &byte) &&
		    !(is_module && (op_span_eat(&rest, "__") || op_span_eat(&rest, "$")))) {
			byte = *rest.at;
			rest = after(rest, 1);
		}
		op_buffer_put(out, &byte, 1);
	}
}

bool op_demangle_ocaml(struct op_buffer *out, struct op_span raw)
{
	struct symbol symbol;

	if (!op_span_eat(&raw, "caml") || !raw.size || !is_upper(*raw.at) || !parse(raw, &symbol))
		return false;
	put_part(out, &symbol, true);
	op_buffer_puts(out, ".");
	put_part(out, &symbol, false);
	return true;
}
