// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/procfs/module_list.h"

#include <limits.h>

#include "libop/image/identity.h"
#include "libutil/clock.h"
#include "libutil/file.h"

#define MAX_FILE_SIZE (4 << 20)

bool op_module_list_parse_line(struct op_span line, struct op_span *ret_name, uint64_t *ret_start,
			       uint64_t *ret_size)
{
	/* Name, size, references, users, state, address. */
	struct op_span words[6];

	for (size_t i = 0; i < OP_ARRAY_SIZE(words); i++)
		if (!op_next_word(&line, &words[i]))
			return false;
	*ret_name = words[0];
	return op_span_number(words[1], 10, ret_size) && op_span_number(words[5], 16, ret_start) &&
	       *ret_start && *ret_size <= UINT64_MAX - *ret_start;
}

static struct op_build_id read_build_id(const char *root, const char *name)
{
	op_autobuffer struct op_buffer notes = { 0 };
	struct op_build_id id = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/sys/module/%s/notes/.note.gnu.build-id", root, name);
	if (!op_failed(op_file_read(AT_FDCWD, path, MAX_FILE_SIZE, &notes)))
		op_build_id_from_notes(notes.data, notes.size, &id);
	return id;
}

/*
 * A module that is being worked on comes back with the same name, size and address. Only one that
 * has been sampled is worth the reading.
 */
static bool was_rebuilt(const char *root, const struct op_module *module)
{
	if (!module->image.epoch)
		return false;

	struct op_build_id now = read_build_id(root, module->name);

	return now.size && !op_build_id_equal(&now, &module->build_id);
}

static struct op_error *note_module(struct op_modules *modules, const char *root,
				    struct op_span name, uint64_t start, uint64_t size)
{
	op_vec_each(entry, &modules->list) {
		struct op_module *known = *entry;

		if (known->start == start && known->size == size && op_span_is(name, known->name) &&
		    !was_rebuilt(root, known)) {
			known->is_listed = true;
			return NULL;
		}
	}

	struct op_module *module = op_modules_add(modules, name, start, size);

	OP_TRY_ALLOC(module);
	module->build_id = read_build_id(root, module->name);
	return NULL;
}

struct op_error *op_module_list_read(struct op_modules *modules, const char *root)
{
	op_autobuffer struct op_buffer text = { 0 };
	struct op_span line, name;
	uint64_t start, size;
	char path[PATH_MAX];

	modules->listed_ns = op_clock_ns(CLOCK_MONOTONIC);
	snprintf(path, sizeof(path), "%s/proc/modules", root);
	if (op_failed(op_file_read(AT_FDCWD, path, MAX_FILE_SIZE, &text)))
		return NULL; /* a kernel can be built without modules */
	op_modules_begin_listing(modules);
	for (struct op_span rest = op_buffer_span(&text); op_next_line(&rest, &line);)
		if (op_module_list_parse_line(line, &name, &start, &size))
			OP_TRY(note_module(modules, root, name, start, size));
	op_modules_end_listing(modules);
	return NULL;
}

static struct op_error *visit(void *modules, const struct op_kallsyms_line *line)
{
	return op_modules_visit(modules, line);
}

struct op_error *op_module_list_refresh(struct op_modules *modules, const char *root)
{
	bool any_new = false;
	char path[PATH_MAX];

	OP_TRY(op_module_list_read(modules, root));
	op_vec_each(entry, &modules->list)
		any_new |= (*entry)->is_new;
	snprintf(path, sizeof(path), "%s/proc/kallsyms", root);

	op_autoerror struct op_error *err = any_new ? op_kallsyms_read(path, visit, modules) : NULL;

	/* Without kallsyms, a module's samples still have their image. */
	if (err && err->code == OP_ERR_NO_MEMORY)
		return op_steal(err);
	return op_modules_finish(modules);
}
