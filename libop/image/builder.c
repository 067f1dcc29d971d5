// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/image/builder.h"

void op_kernel_builder_free(struct op_kernel_builder *builder)
{
	op_symtab_free(op_steal(builder->symtab));
}

/* Xen calls a static function "path/file.c#name". */
static struct op_span without_file(struct op_span name)
{
	const char *hash = memchr(name.at, '#', name.size);

	if (!hash || hash - name.at < 2 || hash[-2] != '.')
		return name;
	return (struct op_span){ hash + 1, name.at + name.size - hash - 1 };
}

struct op_error *op_kernel_builder_add(struct op_kernel_builder *builder,
				       const struct op_kallsyms_line *symbol, uint64_t size)
{
	struct op_span name = without_file(symbol->name);
	enum op_binding binding;
	bool code = op_kallsyms_is_code(symbol->type, &binding);

	if (!symbol->address) {
		builder->nr_hidden += code;
		return NULL;
	}
	if (symbol->module.size || !name.size || symbol->type == 'A' || symbol->type == 'a')
		return NULL;
	if (!builder->symtab)
		OP_TRY_ALLOC(builder->symtab = op_symtab_new());
	if (!code)
		return op_symtab_add_boundary(builder->symtab, symbol->address);
	if (!builder->lowest || symbol->address < builder->lowest)
		builder->lowest = symbol->address;
	return op_symtab_add(builder->symtab, symbol->address, size, name, binding);
}

struct op_error *op_kernel_builder_visit(void *builder, const struct op_kallsyms_line *line)
{
	return op_kernel_builder_add(builder, line, 0);
}

/* No code lies between the two text sections, though some builds give the data there its type. */
static struct op_error *forget_data(struct op_symtab *symtab)
{
	uint64_t start, end;

	if (!op_symtab_address_of(symtab, "_etext", &start) ||
	    !op_symtab_address_of(symtab, "_sinittext", &end) || start >= end)
		return NULL;
	op_symtab_forget(symtab, start, end);
	return op_symtab_add(symtab, start, 0, op_span_of("_etext"), OP_BIND_GLOBAL);
}

static uint64_t end_of_code(const struct op_symtab *symtab)
{
	size_t count;
	const struct op_symbol *symbols = op_symtab_list(symtab, &count);
	uint64_t end = 0;

	for (size_t i = 0; i < count; i++)
		end = OP_MAX(end, symbols[i].start + symbols[i].size);
	return end;
}

struct op_error *op_kernel_builder_finish(struct op_kernel_builder *builder, struct op_kernel **ret)
{
	uint64_t base = builder->lowest, text_size = 0;

	if (base) {
		if (!op_symtab_address_of(builder->symtab, "_stext", &base))
			op_symtab_address_of(builder->symtab, "_text", &base);
		OP_TRY(forget_data(builder->symtab));
		op_symtab_rebase(builder->symtab, base);
		OP_TRY(op_symtab_finish(builder->symtab));
		text_size = end_of_code(builder->symtab);
	}
	if (!text_size && builder->nr_hidden)
		return op_error_new(OP_ERR_DENIED, "all addresses in it are zero");
	if (!text_size)
		return op_error_new(OP_ERR_UNSUPPORTED, "it names no functions");

	struct op_kernel *kernel = malloc(sizeof(*kernel));

	OP_TRY_ALLOC(kernel);
	*kernel = (struct op_kernel){
		.symbols = op_steal(builder->symtab),
		.base = base,
		.text_size = text_size,
	};
	*ret = kernel;
	return NULL;
}
