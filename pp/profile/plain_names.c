// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/plain_names.h"

#include <ctype.h>

#include "libutil/text.h"

/* @text without the ":LINE" or ":LINE:COLUMN" at its end. */
static struct op_span without_position(struct op_span text)
{
	for (;;) {
		size_t size = text.size;

		while (size && isdigit((unsigned char)text.at[size - 1]))
			size--;
		if (size == text.size || !size || text.at[size - 1] != ':')
			return text;
		text.size = size - 1;
	}
}

static struct op_span last_parts(const char *path, unsigned count)
{
	for (const char *at = path + strlen(path); count && at > path; at--)
		if (at[-1] == '/' && !--count)
			return op_span_of(at);
	return op_span_of(path);
}

void op_put_plain_jit_name(struct op_buffer *out, const char *name, struct op_plainness keep)
{
	const char *script = strstr(name, " file://") ?: strstr(name, " /") ?: strstr(name, ":/");
	const char *colon = strchr(name, ':');

	if (!script || !colon || colon > script) {
		op_buffer_puts(out, name);
		return;
	}

	const char *function = OP_MIN(colon + 1 + strspn(colon + 1, "~^+*'"), script);
	struct op_span file = last_parts(script + 1, keep.path_parts);

	if (!keep.position && function < script)
		file = without_position(file);
	op_buffer_put(out, name, OP_MIN(colon + 1, script) - name);
	op_buffer_put(out, function, script + 1 - function);
	op_buffer_put(out, file.at, file.size);
}

void op_put_plain_compiled_name(struct op_buffer *out, const char *name)
{
	static const char *const marks[] = { " [clone .", ".constprop.", ".isra.",
					     ".part.",	  ".lto_priv.",	 ".llvm." };
	size_t size = strlen(name);

	for (size_t i = 0; i < OP_ARRAY_SIZE(marks); i++) {
		const char *mark = strstr(name, marks[i]);

		if (mark && (*marks[i] == ' ' || isdigit((unsigned char)mark[strlen(marks[i])])))
			size = OP_MIN(size, (size_t)(mark - name));
	}
	op_buffer_put(out, name, size);
}
