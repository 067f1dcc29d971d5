// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/image/tables.h"

#include <ctype.h>

#include "libop/image/builder.h"

#define MAX_NAME_SIZE 1024 /* twice what Linux allows */
#define MAX_NAMES_SIZE (48 << 20)
#define MAX_BANNER_SIZE 512
#define MAX_BANNERS 16

/* Spells out the next name, with its type in front. Returns its size, or 0 if it is too long. */
static size_t expand_name(struct op_tables_layout *layout, char text[static MAX_NAME_SIZE])
{
	struct op_cursor name = op_tables_next_name(&layout->names);
	size_t size = 0;

	while (name.left) {
		struct op_span token = layout->tokens[op_cursor_u8(&name)];

		if (token.size > MAX_NAME_SIZE - size)
			return 0;
		memcpy(text + size, token.at, token.size);
		size += token.size;
	}
	return size;
}

static struct op_error *add_symbols(struct op_tables_layout *layout,
				    struct op_kernel_builder *builder, op_kallsyms_visitor *visit,
				    void *arg)
{
	char text[MAX_NAME_SIZE];
	size_t total = 0;

	for (uint32_t i = 0; i < layout->count; i++) {
		size_t size = expand_name(layout, text);

		total += size;
		if (!size || total > MAX_NAMES_SIZE)
			return op_error_new(OP_ERR_LIMIT,
					    "its kallsyms names exceed the limit of %d bytes each, "
					    "or of %d MB in all",
					    MAX_NAME_SIZE, MAX_NAMES_SIZE >> 20);

		struct op_kallsyms_line symbol = {
			.address = op_tables_address(layout, i),
			.type = text[0],
			.name = { text + 1, size - 1 },
		};

		if (visit)
			OP_TRY(visit(arg, &symbol));
		if (symbol.address >= OP_LINUX_MAP_START)
			OP_TRY(op_kernel_builder_add(builder, &symbol, 0));
	}
	return NULL;
}

/* Since 6.1 there is a second banner, a placeholder that lacks the build's number after "#". */
static struct op_span find_banner(struct op_cursor rest)
{
	static const char start[] = "Linux version ";

	for (unsigned tries = 0; tries < MAX_BANNERS; tries++) {
		const char *found = memmem(rest.at, rest.left, start, strlen(start));

		if (!found)
			break;
		op_cursor_skip(&rest, found - (const char *)rest.at);

		struct op_span text = { found, strnlen(found, OP_MIN(rest.left, MAX_BANNER_SIZE)) };
		const char *hash = memchr(text.at, '#', text.size - 1);

		if (hash && isdigit((unsigned char)hash[1]) && op_span_eat_suffix(&text, "\n"))
			return op_span_trim(text);
		op_cursor_skip(&rest, strlen(start));
	}
	return op_span_of("");
}

struct op_error *op_tables_decode(struct op_tables_memory memory, op_kallsyms_visitor *visit,
				  void *arg, struct op_kernel **ret)
{
	op_cleanup(op_kernel_builder_free) struct op_kernel_builder builder = { 0 };
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;
	struct op_tables_layout layout;

	OP_TRY(op_tables_locate(memory, &layout));
	OP_TRY(add_symbols(&layout, &builder, visit, arg));
	OP_TRY(op_kernel_builder_finish(&builder, &kernel));

	struct op_span banner = find_banner(memory.bytes);

	if (banner.size)
		OP_TRY_ALLOC(kernel->banner = op_span_dup(banner));
	*ret = op_steal(kernel);
	return NULL;
}
