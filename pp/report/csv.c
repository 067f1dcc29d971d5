// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/report/csv.h"

#include <string.h>

#include "libutil/escape.h"

/*
 * Some spreadsheets trim spaces first. A tab or CR, which they skip too, has been escaped. An
 * apostrophe gets another, so that a script can always take the first one off again.
 */
static bool needs_apostrophe(const char *text)
{
	char first = text[strspn(text, " ")];

	return first && strchr("=+-@'", first);
}

void op_csv_put_name(struct op_buffer *out, const char *name)
{
	op_autobuffer struct op_buffer escaped = { 0 };

	op_escape(&escaped, name);
	out->failed |= escaped.failed;

	const char *text = op_buffer_text(&escaped);
	/* Where decimals have a comma, spreadsheets split at semicolons. Some split at spaces. */
	const char *quote = strpbrk(text, "\",; ") ? "\"" : "";

	op_buffer_puts(out, quote);
	if (needs_apostrophe(text))
		op_buffer_puts(out, "'");
	for (; *text; text++) {
		op_buffer_put(out, text, 1);
		if (*text == '"')
			op_buffer_put(out, text, 1);
	}
	op_buffer_puts(out, quote);
}
