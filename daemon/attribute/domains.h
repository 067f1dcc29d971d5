// SPDX-License-Identifier: GPL-3.0-or-later
/* The domains that samples are counted for: our own, and those that a source has announced. */
#pragma once

#include "daemon/attribute/output.h"
#include "daemon/source/record.h"
#include "libutil/map.h"

/* Kernel samples, kept as they came until a guest's symbols or a process's program follow. */
struct op_backlog {
	OP_VEC(struct op_raw_sample) samples;
	struct op_arena addresses;
	size_t size; /* in bytes */
};

struct op_known_domain {
	struct op_domain domain;	/* owns its name; the sums are unused */
	const struct op_kernel *kernel; /* of a guest; may be NULL */
	struct op_backlog backlog;
	struct op_memo id, kernel_image, xen_image;
	struct op_memo user_image, modules_image, stale_image, shim_image, unknown_image;
};

struct op_domains {
	struct op_known_domain local;
	bool local_is_described; /* by a record, so it has an id */
	struct op_map guests;
};

/* All that return bool give false when out of memory. */
op_must_check bool op_domains_init(struct op_domains *domains);
void op_domains_free(struct op_domains *domains);

/* NULL if @id was not announced. */
static inline struct op_known_domain *op_domains_find(struct op_domains *domains, uint32_t id)
{
	if (id == OP_LOCAL_DOMAIN ||
	    (domains->local_is_described && id == domains->local.domain.id))
		return &domains->local;
	return op_map_get(&domains->guests, id);
}

/* Its position in the slice, or OP_NONE when out of memory. */
static inline uint32_t op_domain_position(struct op_known_domain *known,
					  const struct op_output *output)
{
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes &domains->local for NULL
	return op_memoize(&known->id, output, op_slice_domain(output->slice, &known->domain));
}

op_must_check bool op_domains_announce(struct op_domains *domains, const struct op_output *output,
				       const struct op_domain *domain);
void op_domains_remove(struct op_domains *domains, uint32_t id);

/* Copies @sample. False if it cannot: the backlog is bounded. */
bool op_backlog_add(struct op_backlog *backlog, const struct op_raw_sample *sample);
void op_backlog_free(struct op_backlog *backlog);
