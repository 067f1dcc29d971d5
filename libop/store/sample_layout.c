// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/sample_layout.h"

void op_sample_layout_free(struct op_sample_layout *layout)
{
	op_vec_free(&layout->threads);
	op_vec_free(&layout->nr_threads);
	op_vec_free(&layout->circumstances);
	op_index_free(&layout->thread_index);
	op_index_free(&layout->circumstance_index);
	free(layout->stack);
	free(layout->thread);
	free(layout->circumstance);
	free(layout->order);
}

/* Here and below `id < next` always holds. It shows clang-tidy that an empty vector is not read. */
static uint32_t find_thread(struct op_sample_layout *layout, const struct op_encoder *encoder,
			    const struct op_sample_key *key)
{
	const uint32_t *strings = encoder->string_rank;
	const struct op_thread_row thread = { { key->domain, key->application,
						rank_of(strings, key->comm),
						rank_of(strings, key->cgroup), key->serves },
					      key->tgid,
					      key->tid,
					      rank_of(strings, key->thread) };
	uint64_t hash = op_hash_bytes(0, &thread, sizeof(thread));
	uint32_t next = layout->threads.count;

	op_index_each(id, &layout->thread_index, hash)
		if (id < next &&
		    !memcmp(&layout->threads.items[id].thread, &thread, sizeof(thread)))
			return id;
	if (!op_vec_push(&layout->threads,
			 (struct op_ranked_thread){ thread, next, .first_second = UINT32_MAX }))
		return OP_NONE;
	return op_index_add(&layout->thread_index, hash, next) ? next : OP_NONE;
}

static uint32_t find_circumstance(struct op_sample_layout *layout, const struct op_encoder *encoder,
				  const struct op_sample_key *key)
{
	const struct op_circumstance_row circumstance = {
		key->event, encoder->source_rank[key->source], key->mode, key->flags, key->labels,
		key->cpu
	};
	uint64_t hash = op_hash_bytes(0, &circumstance, sizeof(circumstance));
	uint32_t next = layout->circumstances.count;

	op_index_each(id, &layout->circumstance_index, hash)
		if (id < next &&
		    !memcmp(&layout->circumstances.items[id], &circumstance, sizeof(circumstance)))
			return id;
	if (!op_vec_push(&layout->circumstances, circumstance))
		return OP_NONE;
	return op_index_add(&layout->circumstance_index, hash, next) ? next : OP_NONE;
}

static int compare_programs(const struct op_program_row *a, const struct op_program_row *b)
{
	int order = OP_COMPARE(a->domain, b->domain) ?: OP_COMPARE(a->application, b->application);

	order = order ?: OP_COMPARE(a->comm, b->comm) ?: OP_COMPARE(a->cgroup, b->cgroup);
	return order ?: OP_COMPARE(a->serves, b->serves);
}

static int compare_threads(const void *left, const void *right)
{
	const struct op_thread_row *a = left, *b = right;
	int order = compare_programs(&a->program, &b->program) ?: OP_COMPARE(a->tgid, b->tgid);

	return order ?: OP_COMPARE(a->tid, b->tid) ?: OP_COMPARE(a->name, b->name);
}

static struct op_error *rank_threads(struct op_sample_layout *layout)
{
	op_autofree uint32_t *rank = op_new_positions(layout->threads.count);

	OP_TRY_ALLOC(rank);
	op_vec_sort(&layout->threads, compare_threads);
	op_vec_each(ranked, &layout->threads) {
		if (ranked == layout->threads.items ||
		    compare_programs(&ranked[-1].thread.program, &ranked->thread.program))
			OP_TRY_ALLOC(op_vec_push(&layout->nr_threads, 0));
		ranked->program = layout->nr_threads.count - 1;
		ranked->place = layout->nr_threads.items[ranked->program]++;
		rank[ranked->id] = ranked - layout->threads.items;
	}
	for (size_t id = 0; id < layout->slice->samples.count; id++)
		layout->thread[id] = rank[layout->thread[id]];
	return NULL;
}

/* By stack, then circumstance, then thread. */
struct op_error *op_sample_layout_make(struct op_sample_layout *layout,
				       const struct op_encoder *encoder)
{
	const struct op_slice *slice = layout->slice;
	size_t count = slice->samples.count;

	layout->stack = op_new_positions(count);
	layout->thread = op_new_positions(count);
	layout->circumstance = op_new_positions(count);
	OP_TRY_ALLOC(layout->stack && layout->thread && layout->circumstance);
	for (size_t id = 0; id < count; id++) {
		const struct op_sample_key *key = &slice->samples.items[id].key;

		layout->stack[id] = encoder->stack_rank[key->stack];
		layout->thread[id] = find_thread(layout, encoder, key);
		layout->circumstance[id] = find_circumstance(layout, encoder, key);
		OP_TRY_ALLOC(layout->thread[id] != OP_NONE && layout->circumstance[id] != OP_NONE);
	}
	OP_TRY(rank_threads(layout));

	op_autofree uint32_t *by_thread =
		op_order_by(NULL, count, layout->thread, layout->threads.count);
	op_autofree uint32_t *by_circumstance =
		by_thread ? op_order_by(by_thread, count, layout->circumstance,
					layout->circumstances.count)
			  : NULL;

	OP_TRY_ALLOC(by_circumstance);
	OP_TRY_ALLOC(layout->order = op_order_by(by_circumstance, count, layout->stack,
						 slice->stacks.count));
	return NULL;
}
