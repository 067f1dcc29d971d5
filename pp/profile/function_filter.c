// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/function_filter.h"

/* The position in @known of each image of @slice. To be freed; NULL when out of memory. */
static uint32_t *find_images(struct op_slice *known, const struct op_slice *slice)
{
	op_autofree uint32_t *ids = calloc(slice->images.count + 1, sizeof(*ids));

	for (size_t i = 0; ids && i < slice->images.count; i++) {
		struct op_image image = slice->images.items[i];

		if (image.domain != OP_NONE) {
			image.domain = op_slice_domain(known, &slice->domains.items[image.domain]);
			if (image.domain == OP_NONE)
				return NULL;
		}
		ids[i] = op_slice_image(known, &image);
		if (ids[i] == OP_NONE)
			return NULL;
	}
	return op_steal(ids);
}

/* The position in @known of a @frame of @slice, or OP_NONE when out of memory. */
static uint32_t find_frame(struct op_slice *known, const struct op_slice *slice,
			   const uint32_t *images, struct op_frame frame)
{
	frame.image = images[frame.image];
	if (frame.symbol != OP_NONE) {
		const struct op_captured_symbol *symbol = &slice->symbols.items[frame.symbol];

		frame.symbol = op_slice_symbol(known, symbol->start, symbol->size, symbol->name);
		if (frame.symbol == OP_NONE)
			return OP_NONE;
	}
	return op_slice_named_frame(known, &frame);
}

struct op_error *op_function_filter_init(struct op_function_filter *filter,
					 const struct op_profile *profile, op_function_test *test,
					 const void *arg)
{
	const struct op_slice *data = profile->data;
	const struct op_names *names = profile->names;
	op_autofree bool *passes = calloc(names->functions.count + 1, sizeof(*passes));

	filter->known = op_slice_new();
	OP_TRY_ALLOC(filter->known && passes);

	op_autofree uint32_t *images = find_images(filter->known, data);

	OP_TRY_ALLOC(images);
	for (size_t i = 0; i < names->functions.count; i++)
		passes[i] = test(arg, &names->functions.items[i]);
	for (size_t i = 0; i < data->frames.count; i++)
		if (passes[names->places.items[i].function])
			OP_TRY_ALLOC(find_frame(filter->known, data, images,
						data->frames.items[i]) != OP_NONE);
	filter->nr_wanted = filter->known->frames.count;
	filter->end_ns = data->end_ns;
	return NULL;
}

void op_function_filter_free(struct op_function_filter *filter)
{
	op_slice_free(filter->known);
}

struct op_error *op_function_filter_apply(struct op_function_filter *filter,
					  const struct op_slice *slice, bool **ret)
{
	op_autofree bool *passes = calloc(slice->frames.count + 1, sizeof(*passes));
	op_autofree uint32_t *images = find_images(filter->known, slice);

	OP_TRY_ALLOC(passes && images);
	for (size_t i = 0; i < slice->frames.count; i++) {
		uint32_t id = find_frame(filter->known, slice, images, slice->frames.items[i]);

		OP_TRY_ALLOC(id != OP_NONE);
		passes[i] = id < filter->nr_wanted;
	}
	*ret = op_steal(passes);
	return NULL;
}
