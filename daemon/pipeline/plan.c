// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/pipeline/plan.h"

#include "libop/store/tally.h"

struct op_error *op_plan_add_source(struct op_plan *plan, struct op_source *source)
{
	if (plan->nr_sources == OP_MAX_SOURCES) {
		const char *name = op_source_name(source->ops->kind);

		op_source_close(source);
		return op_error_new(
			OP_ERR_UNSUPPORTED,
			"cannot add %s to a recording that has %d sources; ask for less", name,
			OP_MAX_SOURCES);
	}

	size_t place = source->ops->follows_tasks ? plan->nr_following_tasks++ : plan->nr_sources;

	for (size_t i = plan->nr_sources++; i > place; i--)
		plan->sources[i] = plan->sources[i - 1];
	plan->sources[place] = source;
	return NULL;
}

struct op_error *op_plan_add_describer(struct op_plan *plan, struct op_describer *describer)
{
	if (op_vec_push(&plan->describers, describer))
		return NULL;
	op_describer_close(describer);
	return op_error_no_memory();
}

void op_plan_free(struct op_plan *plan)
{
	while (plan->nr_sources)
		op_source_close(plan->sources[--plan->nr_sources]);
	while (plan->describers.count)
		op_describer_close(plan->describers.items[--plan->describers.count]);
	op_vec_free(&plan->describers);
	plan->nr_following_tasks = 0;
}
