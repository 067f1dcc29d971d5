// SPDX-License-Identifier: GPL-3.0-or-later
/* The running Linux or Xen: what /proc and /sys say, and whether the user's file agrees. */
#include <inttypes.h>
#include <limits.h>

#include "libop/image/builder.h"
#include "libop/image/identity.h"
#include "libop/image/notes.h"
#include "libutil/file.h"

#define SMALL_FILE_LIMIT 65536

struct path {
	char text[PATH_MAX];
};

struct reading {
	const struct op_running_options *options;
	struct op_kernel_builder builder;
};

static struct path below_root(const struct op_running_options *options, const char *path)
{
	struct path whole;

	snprintf(whole.text, sizeof(whole.text), "%s%s", options->root ?: "", path);
	return whole;
}

static bool read_small(const struct op_running_options *options, const char *path,
		       struct op_buffer *out)
{
	return !op_failed(
		op_file_read(AT_FDCWD, below_root(options, path).text, SMALL_FILE_LIMIT, out));
}

static const char *list_path(const struct op_running_options *options)
{
	return options->xen ? "/proc/xen/xensyms" : "/proc/kallsyms";
}

static const char *debug_package(const struct op_running_options *options)
{
	return options->xen ? "xen-syms from the debug package (Debian: xen-hypervisor-*-dbg)"
			    : "vmlinux from the debug package (Debian: linux-image-*-dbg)";
}

static bool parse_hex_id(struct op_span text, struct op_build_id *ret)
{
	struct op_build_id id = { .size = OP_MIN(text.size / 2, OP_BUILD_ID_MAX) };
	uint64_t byte;

	if (text.size != 2 * (size_t)id.size)
		return false;
	for (size_t i = 0; i < id.size; i++) {
		if (!op_span_number((struct op_span){ text.at + 2 * i, 2 }, 16, &byte))
			return false;
		id.bytes[i] = byte;
	}
	*ret = id;
	return true;
}

static void read_xen_build_id(const struct op_running_options *options, struct op_build_id *ret)
{
	op_autobuffer struct op_buffer file = { 0 };

	/* Kernels give it as hex or as raw bytes, and say "<denied>" where Xen's policy hides it.
	 */
	if (!read_small(options, "/sys/hypervisor/properties/buildid", &file))
		return;

	struct op_span text = op_span_trim(op_buffer_span(&file));

	if (op_span_is(text, "<denied>") || parse_hex_id(text, ret) || file.size > OP_BUILD_ID_MAX)
		return;
	ret->size = file.size;
	memcpy(ret->bytes, file.data, file.size);
}

static struct op_error *identify_linux(const struct op_running_options *options,
				       struct op_kernel *kernel)
{
	op_autobuffer struct op_buffer notes = { 0 };
	op_autobuffer struct op_buffer version = { 0 };

	if (read_small(options, "/sys/kernel/notes", &notes))
		op_build_id_from_notes(notes.data, notes.size, &kernel->build_id);
	if (read_small(options, "/proc/version", &version))
		OP_TRY_ALLOC(kernel->banner = op_span_dup(op_span_trim(op_buffer_span(&version))));
	return NULL;
}

static struct op_error *visit_line(void *arg, const struct op_kallsyms_line *line)
{
	struct reading *reading = arg;
	const struct op_running_options *options = reading->options;

	if (line->module.size && line->address && options->visit_module)
		return options->visit_module(options->arg, line);
	return op_kernel_builder_add(&reading->builder, line, 0);
}

/* A kernel that has no symbols because of @cause, which is consumed. */
static struct op_error *explain_unnamed(const struct op_running_options *options,
					struct op_error *cause, struct op_kernel **ret)
{
	if (options->xen)
		cause = op_error_advise(cause,
					"run as root in dom0 with xenfs mounted, or give --xen");
	else if (cause->code == OP_ERR_DENIED)
		cause = op_error_advise(cause, "run as root, with the sysctl kernel.kptr_restrict "
					       "set to 0 or 1");
	else
		cause = op_error_advise(cause, "give --vmlinux");

	op_autoerror struct op_error *why = cause;
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = calloc(1, sizeof(*kernel));

	OP_TRY_ALLOC(kernel && (kernel->why_unnamed = strdup(why->message)));
	*ret = op_steal(kernel);
	return NULL;
}

static struct op_error *read_list(const struct op_running_options *options, struct op_kernel **ret)
{
	struct reading reading = { .options = options };
	struct op_error *err = op_kallsyms_read(below_root(options, list_path(options)).text,
						visit_line, &reading);

	if (!err && (err = op_kernel_builder_finish(&reading.builder, ret)))
		err = op_error_wrap(err, "cannot take symbols from %s", list_path(options));
	op_kernel_builder_free(&reading.builder);
	if (err && err->code != OP_ERR_NO_MEMORY)
		return explain_unnamed(options, err, ret);
	return err;
}

/* The note for crash dumps says where _stext is, whatever kptr_restrict hides. 0 on failure. */
static uint64_t base_from_kcore(const struct op_running_options *options)
{
	struct op_note_search search = { .owner = "VMCOREINFO" };
	op_autoclose int fd = -1;
	uint64_t base;

	if (op_failed(op_file_open(AT_FDCWD, below_root(options, "/proc/kcore").text, 0, NULL,
				   &fd)) ||
	    !op_note_find_in_file(fd, &search))
		return 0;

	struct op_span text = { (const char *)search.found.at, search.found.left };

	for (struct op_span line; op_next_line(&text, &line);)
		if (op_span_eat(&line, "SYMBOL(_stext)=") && op_span_number(line, 16, &base))
			return base;
	return 0;
}

/* Where the code of @file runs, or 0 if nothing says. */
static uint64_t find_base(const struct op_running_options *options, const struct op_kernel *live,
			  const struct op_kernel *file)
{
	if (options->start || live->base)
		return live->base ?: options->start;
	/* Xen runs at the address for which it was linked. */
	return options->xen ? file->base : base_from_kcore(options);
}

static struct op_error *read_own_file(const struct op_running_options *options,
				      const struct op_kernel *live,
				      const struct op_notifier *notifier, struct op_kernel **ret)
{
	op_cleanup(op_kernel_freep) struct op_kernel *file = NULL;
	const char *running = options->xen ? "hypervisor" : "kernel";
	const char *option = options->xen ? "--xen" : "--vmlinux";
	struct op_error *err = op_kernel_read_file(options->path, &file);

	/* The option may have been stored long ago. */
	if (err && err->errnum)
		return op_error_advise(op_error_wrap(err, "%s", option),
				       "give another file, or %s=none", option);
	OP_TRY(err);

	enum op_kernel_match match = op_kernel_compare(live, file);

	if (match == OP_KERNEL_DIFFERENT)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "%s is of another build than the running %s", options->path,
				    running);
	if (match == OP_KERNEL_UNDECIDED)
		op_notify(notifier, OP_WARNING,
			  "cannot check that %s is of the running %s; if it is not, names will be "
			  "wrong",
			  options->path, running);
	if (file->stripped)
		op_notify(notifier, OP_WARNING,
			  "%s is stripped, so names come from its kallsyms tables; "
			  "for source lines, give %s",
			  options->path, debug_package(options));
	*ret = op_steal(file);
	return NULL;
}

static struct op_error *apply_file(const struct op_running_options *options,
				   const struct op_notifier *notifier, struct op_kernel *live)
{
	op_cleanup(op_kernel_freep) struct op_kernel *file = NULL;
	struct op_error *err = read_own_file(options, live, notifier, &file);

	if (err && err->code != OP_ERR_UNSUPPORTED)
		return err;
	if (err && !live->symbols)
		return op_error_advise(err, "give the matching %s", debug_package(options));
	if (err) {
		op_warn(notifier, op_error_advise(err, "using %s in place of the matching %s",
						  list_path(options), debug_package(options)));
		return NULL;
	}
	live->base = find_base(options, live, file);
	if (!live->base) {
		op_notify(notifier, OP_WARNING, "cannot tell where %s was loaded: %s",
			  options->path, live->why_unnamed);
		return NULL;
	}
	op_symtab_free(live->symbols);
	live->symbols = op_steal(file->symbols);
	live->text_size = file->text_size;
	if (!live->build_id.size)
		live->build_id = file->build_id;
	free(op_steal(live->why_unnamed));
	return NULL;
}

struct op_error *op_kernel_read_running_with(const struct op_running_options *options,
					     const struct op_notifier *notifier,
					     struct op_kernel **ret)
{
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;

	OP_TRY(read_list(options, &kernel));
	if (options->xen)
		read_xen_build_id(options, &kernel->build_id);
	else
		OP_TRY(identify_linux(options, kernel));

	uint64_t listed_base = kernel->base;

	if (options->start && listed_base && options->start != listed_base)
		op_notify(notifier, OP_WARNING,
			  "ignoring the range that starts at %#" PRIx64
			  ", since by %s the code starts "
			  "at %#" PRIx64,
			  options->start, list_path(options), listed_base);
	if (options->path) {
		OP_TRY_ALLOC(kernel->path = strdup(options->path));
		OP_TRY(apply_file(options, notifier, kernel));
	}
	kernel->base = kernel->base ?: options->start;
	if (options->end > options->start && kernel->base == options->start)
		kernel->text_size = options->end - options->start;
	*ret = op_steal(kernel);
	return NULL;
}

struct op_error *op_kernel_read_running(const char *path, const struct op_notifier *notifier,
					struct op_kernel **ret)
{
	return op_kernel_read_running_with(&(struct op_running_options){ .path = path }, notifier,
					   ret);
}

struct op_error *op_kernel_read_running_xen(const char *path, const struct op_notifier *notifier,
					    struct op_kernel **ret)
{
	return op_kernel_read_running_with(
		&(struct op_running_options){ .path = path, .xen = true }, notifier, ret);
}
