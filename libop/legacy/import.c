// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/legacy/import.h"

#include "libop/events/portable.h"
#include "libop/image/kernel.h"
#include "libop/legacy/cpu.h"
#include "libutil/file.h"

#define JIT_FILE_LIMIT ((size_t)512 << 20)

/* An image that has a path. */
struct file {
	const char *path;
	enum op_image_kind kind;
	uint64_t mtime_ns;
	bool probed;	       /* as a file of JIT symbols */
	struct op_kernel *jit; /* like a kernel's, they lie at their run-time addresses */
};

/* How the keys of one sample file become frames. */
struct target {
	uint32_t image;
	enum op_mode mode;
	uint64_t bias;
	const struct op_kernel *jit;
};

void op_legacy_import_free(struct op_legacy_import *import)
{
	op_map_each(entry, &import->files)
		op_kernel_free(((struct file *)entry->value)->jit);
	op_map_free(&import->files);
	op_arena_free(&import->arena);
	op_slice_free(op_steal(import->slice));
}

static struct op_error *find_file(struct op_legacy_import *import, struct op_span path,
				  struct file **ret)
{
	uint32_t id = op_strings_add(&import->slice->strings, path.at, path.size);

	OP_TRY_ALLOC(id != OP_NONE);
	*ret = op_map_get(&import->files, id);
	if (*ret)
		return NULL;
	OP_TRY_ALLOC(*ret = op_arena_alloc(&import->arena, sizeof(**ret)));
	**ret = (struct file){ .path = op_slice_text(import->slice, id), .kind = OP_IMAGE_FILE };
	OP_TRY_ALLOC(op_map_put(&import->files, id, *ret));
	return NULL;
}

/* A callee is filed in the form that fits its caller, so one mention of {kern} decides. */
static struct op_error *survey_place(struct op_legacy_import *import,
				     const struct op_legacy_place *place, bool is_kernel,
				     uint64_t mtime_ns)
{
	struct file *file;

	if (place->form != OP_LEGACY_ROOT && place->form != OP_LEGACY_KERN)
		return NULL;
	OP_TRY(find_file(import, place->name, &file));
	if (place->form == OP_LEGACY_KERN)
		file->kind = OP_IMAGE_MODULE;
	else if (is_kernel && file->kind == OP_IMAGE_FILE)
		file->kind = OP_IMAGE_KERNEL;
	file->mtime_ns = file->mtime_ns ?: mtime_ns;
	return NULL;
}

static struct op_error *begin_slice(struct op_legacy_import *import,
				    const struct op_legacy_samples *samples)
{
	struct op_setup setup = {
		.cpu_name =
			op_legacy_cpu_name(samples->version, samples->cpu_type)
				?: op_arena_printf(&import->arena, "type %u", samples->cpu_type),
		.cpu_khz = samples->cpu_khz,
	};

	OP_TRY_ALLOC(import->slice = op_slice_new());
	OP_TRY_ALLOC(op_slice_set_setup(import->slice, &setup));
	OP_TRY_ALLOC(op_slice_domain(import->slice, &(struct op_domain){ .local = true }) !=
		     OP_NONE);
	return NULL;
}

struct op_error *op_legacy_survey(struct op_legacy_import *import,
				  const struct op_legacy_name *name,
				  const struct op_legacy_samples *samples)
{
	if (!import->slice)
		OP_TRY(begin_slice(import, samples));
	OP_TRY(survey_place(import, &name->application, false, 0));
	OP_TRY(survey_place(import, &name->image, samples->is_kernel, samples->mtime_ns));
	return survey_place(import, &name->callee, samples->callee_is_kernel, 0);
}

/* It is read and not mapped, since a recorder that still runs may rewrite it. */
static struct op_error *read_jit_file(const char *path, struct op_kernel **ret)
{
	op_autobuffer struct op_buffer bytes = { 0 };

	OP_TRY(op_file_read(AT_FDCWD, path, JIT_FILE_LIMIT, &bytes));

	struct op_error *err = op_kernel_read_bytes(op_buffer_text(&bytes), bytes.size, ret);

	return err ? op_error_wrap(err, "cannot take symbols from %s", path) : NULL;
}

/* Sets @ret to the region's TGID.jo, or to NULL if it has none. */
static struct op_error *find_jit_file(struct op_legacy_import *import,
				      const struct op_legacy_place *region, struct file **ret)
{
	op_autobuffer struct op_buffer path = { 0 };
	struct file *file;

	*ret = NULL;
	if (!import->folder)
		return NULL;
	op_buffer_printf(&path, "%s/%.*s/%u.jo", import->folder, OP_SPAN_ARGS(region->folder),
			 region->tgid);
	OP_TRY(op_buffer_check(&path));
	if (access(path.data, F_OK))
		return NULL;
	OP_TRY(find_file(import, op_span_of(path.data), &file));

	struct op_error *err = file->probed ? NULL : read_jit_file(path.data, &file->jit);

	if (err && err->code == OP_ERR_NO_MEMORY)
		return err;
	op_warn(import->notifier, err);
	file->probed = true;
	*ret = file->jit ? file : NULL;
	return NULL;
}

static struct op_error *find_target(struct op_legacy_import *import,
				    const struct op_legacy_place *place, struct target *ret)
{
	op_autofree char *label = NULL;
	struct op_image image = { .flags = OP_IMAGE_OLD };
	struct file *file;

	*ret = (struct target){ .mode = OP_MODE_USER };
	if (place->form == OP_LEGACY_ANON)
		OP_TRY(find_jit_file(import, place, &file));
	else
		OP_TRY(find_file(import, place->name, &file));
	if (file) {
		image.kind = file->kind;
		image.path = file->path;
		image.identity.mtime_ns = file->mtime_ns;
		ret->bias = place->start;
		ret->jit = file->jit;
	} else {
		image.kind = OP_IMAGE_ANON;
		OP_TRY_ALLOC(image.path = label = op_span_dup(place->name));
		image.tgid = place->tgid;
		image.start = place->start;
		image.end = place->end;
	}
	if (!strcmp(image.path, "/no-vmlinux")) {
		image.kind = OP_IMAGE_KERNEL;
		image.flags |= OP_IMAGE_NO_VMLINUX;
	}
	if (image.kind == OP_IMAGE_KERNEL || image.kind == OP_IMAGE_MODULE)
		ret->mode = OP_MODE_KERNEL;
	OP_TRY_ALLOC((ret->image = op_slice_image(import->slice, &image)) != OP_NONE);
	return NULL;
}

/* Puts the frame for @key on top of *@stack. */
static struct op_error *push_frame(struct op_slice *slice, const struct target *target,
				   uint64_t key, uint32_t *stack)
{
	const struct op_kernel *jit = target->jit;
	struct op_frame frame = { target->image, OP_NONE, target->bias + key };
	const struct op_symbol *symbol =
		jit ? op_symtab_find(jit->symbols, frame.offset - jit->base) : NULL;

	if (symbol) {
		frame.symbol = op_slice_symbol(slice, jit->base + symbol->start, symbol->size,
					       symbol->name);
		OP_TRY_ALLOC(frame.symbol != OP_NONE);
	}

	uint32_t id = op_slice_named_frame(slice, &frame);

	OP_TRY_ALLOC(id != OP_NONE && (*stack = op_slice_stack(slice, *stack, id)) != OP_NONE);
	return NULL;
}

static struct op_error *find_event(struct op_slice *slice, const struct op_legacy_name *name,
				   uint32_t code, uint8_t *ret)
{
	struct op_event event = {
		.count = name->count,
		.mask = name->mask,
		.kernel = true,
		.user = true,
	};

	snprintf(event.name, sizeof(event.name), "%.*s", OP_SPAN_ARGS(name->event));
	snprintf(event.mask_description, sizeof(event.mask_description), "%s",
		 name->mask ? "as recorded" : "No unit mask");

	/* The old timer has a count of 0: it ticked with the kernel, at a rate that is not known.
	 */
	const struct op_portable_event *known = op_portable_event_find(event.name);

	if (known && name->count) {
		event.unit = known->meaning->unit;
		snprintf(event.description, sizeof(event.description), "%s",
			 known->meaning->description);
	} else if (known) {
		snprintf(event.description, sizeof(event.description), "Timer interrupts");
	} else {
		snprintf(event.description, sizeof(event.description), "Event 0x%02x", code);
	}
	event.measure = op_counter_measure(&event);

	uint32_t id = op_slice_event(slice, &event);

	if (id == OP_NONE)
		return op_error_new(OP_ERR_LIMIT, "its profile has more than 256 events");
	*ret = id;
	return NULL;
}

static unsigned separation_of(const struct op_sample_key *key, const struct target *image)
{
	unsigned separate = key->cpu != OP_NONE ? OP_SEPARATE_CPU : 0;

	if (key->tgid != OP_NONE || key->tid != OP_NONE)
		separate |= OP_SEPARATE_THREAD;
	if (key->application != image->image)
		separate |= image->mode == OP_MODE_KERNEL ? OP_SEPARATE_KERNEL : OP_SEPARATE_LIB;
	return separate;
}

/* @callee is NULL unless the entries are arcs. */
static struct op_error *add_entries(struct op_slice *slice, struct op_legacy_samples *samples,
				    struct op_sample_key key, const struct target *image,
				    const struct target *callee)
{
	uint64_t *tally = slice->domains.items[0].tally[OP_SOURCE_OPROFILE].of;
	uint64_t period = slice->events.items[key.event].count ?: 1;
	uint64_t place;
	uint32_t count;

	key.mode = (callee ?: image)->mode;
	key.flags = callee ? OP_SAMPLE_ARC : 0;
	while (op_legacy_next_entry(samples, &place, &count)) {
		if (!count)
			continue;
		key.stack = OP_NONE;
		OP_TRY(push_frame(slice, image, callee ? place >> 32 : place, &key.stack));
		if (callee) {
			OP_TRY(push_frame(slice, callee, (uint32_t)place, &key.stack));
			slice->setup.callgraph = 1;
		} else {
			tally[OP_TAKEN] += count;
			tally[OP_STORED] += count;
		}
		OP_TRY_ALLOC(op_slice_count(slice, &key, count, count * period));
	}
	return NULL;
}

struct op_error *op_legacy_add(struct op_legacy_import *import, const struct op_legacy_name *name,
			       struct op_legacy_samples samples)
{
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;
	struct target application, image, callee;

	OP_TRY(find_event(import->slice, name, samples.event_code, &key.event));
	OP_TRY(find_target(import, &name->application, &application));
	OP_TRY(find_target(import, &name->image, &image));
	key.source = OP_SOURCE_OPROFILE;
	key.domain = 0;
	key.application = application.image;
	key.tgid = name->tgid;
	key.tid = name->tid;
	key.cpu = name->cpu;
	import->slice->setup.separate |= separation_of(&key, &image);
	if (name->callee.form == OP_LEGACY_ABSENT)
		return add_entries(import->slice, &samples, key, &image, NULL);
	OP_TRY(find_target(import, &name->callee, &callee));
	return add_entries(import->slice, &samples, key, &image, &callee);
}
