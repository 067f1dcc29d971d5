// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/filter.h"

#include <fnmatch.h>

#include "daemon/attribute/kernel_frames.h"
#include "daemon/attribute/user_frames.h"
#include "libutil/file.h"

static bool is_listed(const op_words *filter, const char *name)
{
	op_vec_each(wanted, filter) {
		const char *part = **wanted == '/' ? name : op_path_base(name);

		if (!strcmp(*wanted, part) || !fnmatch(*wanted, part, 0))
			return true;
	}
	return false;
}

static const char *region_name(const struct op_region *region)
{
	return region->binary ? region->binary->path : region->path;
}

bool op_filter_keeps(struct op_attributor *attributor, const struct op_placing *sample,
		     const struct op_runner *application, bool *ret)
{
	const op_words *filter = &attributor->settings->image_filter;
	uint64_t address = sample->raw->chains[0].addresses[0];
	struct op_user_place place;

	if (!filter->count || sample->raw->lacks_address ||
	    (application && is_listed(filter, region_name(application->process->program)))) {
		*ret = true;
	} else if (sample->raw->in_kvm_guest) {
		*ret = is_listed(filter, op_kvm_guest_image_name(sample->mode));
	} else if (sample->mode != OP_MODE_USER || sample->is_opaque) {
		*ret = is_listed(filter, op_system_image_name(attributor, sample, address));
	} else {
		if (!op_user_find_place(attributor, sample, address, &place))
			return false;
		*ret = place.region && is_listed(filter, region_name(place.region));
	}
	return true;
}
