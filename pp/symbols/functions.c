// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/functions.h"

#include "libutil/buffer.h"
#include "pp/symbols/go_names.h"
#include "pp/symbols/minidebug.h"
#include "pp/symbols/plt.h"
#include "pp/symbols/problem.h"
#include "pp/symbols/vdso.h"

void op_functions_free(struct op_functions *functions)
{
	op_matcher_free(op_steal(functions->matcher));
	op_matcher_free(op_steal(functions->stubs));
	op_addresses_free(&functions->wanted);
	op_error_free(op_steal(functions->failure));
}

/* Like op_tolerate(), and keeps the cause for --explain. */
static struct op_error *note_failure(struct op_functions *functions,
				     const struct op_notifier *notifier, struct op_error *err)
{
	if (err && !functions->failure)
		functions->failure = op_error_new(err->code, "%s", err->message);
	return op_tolerate(notifier, err);
}

/* `strip -x` leaves a .symtab without the local functions, which every C start-up file has. */
static struct op_error *offer_from_symtab(void *arg, const struct op_code_symbol *symbol)
{
	struct op_functions *functions = arg;

	functions->complete |= symbol->binding == OP_BIND_LOCAL;
	return op_matcher_offer(functions->matcher, symbol);
}

static struct op_error *read_minidebug(struct op_functions *functions,
				       const struct op_object *binary)
{
	op_autoobject struct op_object *mini = NULL;

	/* It keeps only what is typed as a function, so it does not count as complete. */
	OP_TRY(op_minidebug_open(binary, &mini));
	if (!mini)
		return NULL;
	return op_symbols_visit(mini, OP_TABLE_SYMTAB, op_matcher_offer, functions->matcher);
}

static struct op_error *read_tables(struct op_functions *functions, const struct op_files *files,
				    bool is_vdso, const struct op_notifier *notifier)
{
	const struct op_object *object = op_files_symbols(files);
	struct op_matcher *matcher = functions->matcher;
	struct op_section dynamic;

	OP_TRY(note_failure(
		functions, notifier,
		op_symbols_visit(object, OP_TABLE_SYMTAB, offer_from_symtab, functions)));
	if (op_object_has_symtab(object) && !op_section_by_name(object, ".dynamic", &dynamic))
		functions->complete = true;
	if (functions->complete || !files->binary)
		return NULL;

	object = files->binary;
	OP_TRY(note_failure(functions, notifier, read_minidebug(functions, object)));
	OP_TRY(note_failure(functions, notifier,
			    op_symbols_visit(object, OP_TABLE_DYNSYM, op_matcher_offer, matcher)));
	OP_TRY(op_tolerate(notifier, op_go_visit_functions(object, &functions->wanted,
							   op_matcher_offer, matcher)));
	if (is_vdso)
		return op_tolerate(notifier,
				   op_vdso_visit_targets(object, op_matcher_offer, matcher));
	return NULL;
}

static struct op_error *offer_stub(struct op_matcher *matcher, const struct op_stub *stub,
				   const char *target)
{
	op_autobuffer struct op_buffer name = { 0 };

	op_buffer_put(&name, target, strcspn(target, "@"));
	op_buffer_puts(&name, "@plt");
	OP_TRY(op_buffer_check(&name));
	return op_matcher_offer(matcher, &(struct op_code_symbol){ .name = name.data,
								   .start = stub->start,
								   .size = stub->size });
}

static struct op_error *name_stubs(struct op_functions *functions, const struct op_stubs *stubs)
{
	OP_TRY_ALLOC(functions->stubs = op_matcher_new(&functions->wanted));
	op_vec_each(stub, &stubs->list) {
		struct op_match target;

		if (stub->name)
			OP_TRY(offer_stub(functions->stubs, stub, stub->name));
		else if (stub->resolver &&
			 op_matcher_find(functions->matcher, stub->resolver, &target) &&
			 target.start == stub->resolver)
			OP_TRY(offer_stub(functions->stubs, stub, target.name));
	}
	return op_matcher_finish(functions->stubs, false);
}

static void stubs_free(struct op_stubs *stubs)
{
	op_vec_free(&stubs->list);
}

struct op_error *op_functions_find(struct op_functions *functions, const struct op_files *files,
				   bool is_vdso, const struct op_notifier *notifier)
{
	op_cleanup(stubs_free) struct op_stubs stubs = { 0 };

	op_addresses_settle(&functions->wanted);
	if (files->binary)
		OP_TRY(op_stubs_find(files->binary, &functions->wanted, &stubs));
	op_vec_each(stub, &stubs.list)
		if (stub->resolver)
			OP_TRY_ALLOC(op_vec_push(&functions->wanted.list, stub->resolver));
	op_addresses_settle(&functions->wanted);

	OP_TRY_ALLOC(functions->matcher = op_matcher_new(&functions->wanted));
	OP_TRY(read_tables(functions, files, is_vdso, notifier));
	OP_TRY(op_matcher_finish(functions->matcher, functions->complete));
	return name_stubs(functions, &stubs);
}

bool op_functions_at(const struct op_functions *functions, uint64_t address, struct op_match *ret)
{
	bool is_stub = op_matcher_find(functions->stubs, address, ret);

	if (!is_stub && !op_matcher_find(functions->matcher, address, ret))
		return false;
	/* What follows may be no padding, but code without a name. */
	if (is_stub || !functions->complete)
		ret->padded_size = ret->size;
	return true;
}
