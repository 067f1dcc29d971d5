// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/labels.h"

#include <inttypes.h>

#include "libutil/file.h"

void op_put_domain_title(struct op_buffer *out, const struct op_slice *slice, uint32_t domain)
{
	const struct op_domain *found = &slice->domains.items[domain];

	if (*found->name)
		op_buffer_puts(out, found->name);
	else if (found->type == OP_DOMAIN_NATIVE && *slice->setup.host)
		op_buffer_puts(out, slice->setup.host);
	else
		op_buffer_printf(out, "domain%" PRIu32, found->id);
}

const char *op_mode_word(enum op_mode mode)
{
	static const char *const words[OP_NR_MODES] = {
		[OP_MODE_USER] = "user",
		[OP_MODE_KERNEL] = "kernel",
		[OP_MODE_XEN] = "xen",
		[OP_MODE_UNKNOWN] = "unknown",
	};

	return words[mode];
}

/* Appends the label of @image and returns true, if it is one of the parts of a passive domain. */
static bool label_guest(struct op_buffer *out, const struct op_slice *slice,
			const struct op_image *image, enum op_domain_labels style)
{
	static const struct {
		const char *classic, *plain;
	} parts[] = {
		[OP_IMAGE_FILE] = { "papps", "apps" },
		[OP_IMAGE_VDSO] = { "papps", "apps" },
		[OP_IMAGE_ANON] = { "papps", "apps" },
		[OP_IMAGE_KERNEL] = { "pvmlinux", "kernel" },
		[OP_IMAGE_XEN] = { "pxen", "xen" },
		[OP_IMAGE_MODULE] = { "pmodules", "modules" },
		[OP_IMAGE_GUEST_USER] = { "papps", "apps" },
		[OP_IMAGE_GUEST_MODULES] = { "pmodules", "modules" },
	};

	const char *classic =
		image->kind < OP_ARRAY_SIZE(parts) ? parts[image->kind].classic : NULL;

	if (!op_is_guest(slice, image->domain))
		return false;

	const struct op_domain *domain = &slice->domains.items[image->domain];

	if (classic && style == OP_LABELS_CLASSIC) {
		op_buffer_printf(out, "%s%" PRIu32 "-syms", classic, domain->id);
		return true;
	}
	if (style == OP_LABELS_NAME)
		op_domain_word(out, domain);
	else
		op_buffer_printf(out, "domain%" PRIu32, domain->id);
	op_buffer_printf(out, "-%s", classic ? parts[image->kind].plain : image->path);
	return true;
}

static const char *name_of(const struct op_image *image)
{
	if (image->flags & OP_IMAGE_NO_VMLINUX && !(image->flags & OP_IMAGE_OLD))
		return "no-vmlinux";
	if (*image->path)
		return image->path;
	switch (image->kind) {
	case OP_IMAGE_KERNEL:
		return "vmlinux";
	case OP_IMAGE_XEN:
		return "xen-syms";
	case OP_IMAGE_VDSO:
		return "[vdso]";
	case OP_IMAGE_ANON:
		return "anon";
	default:
		return "[unknown]";
	}
}

static void label_code(struct op_buffer *out, const struct op_image *image)
{
	op_buffer_puts(out, name_of(image));
	if (image->kind == OP_IMAGE_ANON || (image->kind == OP_IMAGE_VDSO && image->tgid))
		op_buffer_printf(out, " (tgid:%" PRIu32 " range:0x%" PRIx64 "-0x%" PRIx64 ")",
				 image->tgid, image->start, image->end);
}

/* The label that @text spells. Its first @guest_size bytes say which guest's it is. */
static struct op_error *make_label(const struct op_buffer *text, size_t guest_size,
				   struct op_strings *strings, struct op_label *ret)
{
	OP_TRY(op_buffer_check(text));

	const char *full = op_buffer_text(text), *name = full + guest_size;
	const char *base = op_path_base(name);

	ret->full = op_strings_intern(strings, full);
	ret->brief = op_strings_intern(strings, *name == '/' && *base ? base : name);
	OP_TRY_ALLOC(ret->full && ret->brief);
	return NULL;
}

static struct op_error *label_image(const struct op_slice *slice, const struct op_image *image,
				    enum op_domain_labels style, struct op_strings *strings,
				    struct op_image_labels *ret)
{
	op_autobuffer struct op_buffer text = { 0 };

	if (!label_guest(&text, slice, image, style))
		label_code(&text, image);
	OP_TRY(make_label(&text, 0, strings, &ret->row));
	ret->own = ret->row;
	if (!op_image_is_inside_guest(slice, image))
		return NULL;

	op_buffer_resize(&text, 0);
	op_domain_word(&text, &slice->domains.items[image->domain]);
	op_buffer_puts(&text, ":");

	size_t guest_size = text.size;

	label_code(&text, image);
	return make_label(&text, guest_size, strings, &ret->own);
}

struct op_error *op_labels_build(const struct op_slice *slice, enum op_domain_labels style,
				 struct op_strings *strings, struct op_image_labels **ret)
{
	op_autofree struct op_image_labels *labels =
		calloc(slice->images.count + 1, sizeof(*labels));

	OP_TRY_ALLOC(labels);
	for (size_t i = 0; i < slice->images.count; i++)
		OP_TRY(label_image(slice, &slice->images.items[i], style, strings, &labels[i]));
	*ret = op_steal(labels);
	return NULL;
}

uint32_t op_owner_of(const struct op_slice *slice, struct op_grouping grouping,
		     const struct op_sample_key *key, uint32_t image)
{
	uint32_t separate = grouping.chosen ? grouping.separate : slice->setup.separate;

	if (grouping.by_image || key->application == OP_NONE)
		return image;
	/* An old sample tree was grouped when it was written. */
	if (key->source == OP_SOURCE_OPROFILE && !grouping.chosen)
		return key->application;

	switch (slice->images.items[image].kind) {
	case OP_IMAGE_ANON:
		return key->application;
	case OP_IMAGE_KERNEL:
	case OP_IMAGE_XEN:
	case OP_IMAGE_MODULE:
		return separate & OP_SEPARATE_KERNEL ? key->application : image;
	default:
		return separate & (OP_SEPARATE_LIB | OP_SEPARATE_KERNEL) ? key->application : image;
	}
}
