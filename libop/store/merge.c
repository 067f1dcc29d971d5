// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/merge.h"

#include "libop/store/tally.h"

/*
 * The tables of a long profile are far larger than the CPU's caches. So this many entries are asked
 * for together, and the waits for memory overlap.
 */
#define BATCH 32

/* For each table, where an entry of @from went in @into, or OP_NONE if it is not there yet. */
struct merge {
	struct op_slice *into;
	const struct op_slice *from;
	op_sample_filter *filter;
	void *arg;
	uint32_t *events, *domains, *strings, *images, *symbols, *frames, *stacks, *labels;
	uint32_t sources[OP_NR_SOURCES], outcomes[OP_NR_OUTCOMES];
	bool failed;
};

static uint32_t checked(struct merge *merge, uint32_t id)
{
	merge->failed |= id == OP_NONE;
	return id;
}

/* Sets @ret to the key of the sample at @id, as the filter leaves it. */
static bool is_kept(const struct merge *merge, uint32_t id, struct op_sample_key *ret)
{
	*ret = merge->from->samples.items[id].key;
	return !merge->filter || merge->filter(merge->arg, merge->from, ret);
}

static uint32_t move_domain(const struct merge *merge, uint32_t id)
{
	return id == OP_NONE ? OP_NONE : merge->domains[id];
}

static uint32_t move_string(struct merge *merge, uint32_t id)
{
	if (id == OP_NONE)
		return OP_NONE;
	if (merge->strings[id] == OP_NONE)
		merge->strings[id] = op_slice_string(merge->into, op_slice_text(merge->from, id));
	return checked(merge, merge->strings[id]);
}

static uint32_t move_image(struct merge *merge, uint32_t id)
{
	if (id == OP_NONE)
		return OP_NONE;
	if (merge->images[id] == OP_NONE) {
		struct op_image image = merge->from->images.items[id];

		image.domain = move_domain(merge, image.domain);
		merge->images[id] = op_slice_image(merge->into, &image);
	}
	return checked(merge, merge->images[id]);
}

static struct op_frame translate_frame(struct merge *merge, uint32_t id)
{
	struct op_frame frame = merge->from->frames.items[id];

	frame.image = move_image(merge, frame.image);
	if (frame.symbol == OP_NONE)
		return frame;
	if (merge->symbols[frame.symbol] == OP_NONE) {
		const struct op_captured_symbol *symbol = &merge->from->symbols.items[frame.symbol];

		merge->symbols[frame.symbol] =
			op_slice_symbol(merge->into, symbol->start, symbol->size, symbol->name);
	}
	frame.symbol = checked(merge, merge->symbols[frame.symbol]);
	return frame;
}

/* Moves the frames that @is_wanted marks. */
static void move_frames(struct merge *merge, const bool *is_wanted)
{
	for (size_t next = 0; next < merge->from->frames.count;) {
		struct op_frame frames[BATCH];
		uint32_t ids[BATCH];
		size_t count = 0;

		for (; count < BATCH && next < merge->from->frames.count; next++) {
			if (!is_wanted[next])
				continue;
			ids[count] = next;
			frames[count++] = translate_frame(merge, next);
		}
		for (enum op_search_step step = 0; step < OP_NR_STEPS; step++)
			op_slice_prefetch_frames(merge->into, step, frames, count);
		for (size_t i = 0; i < count && !merge->failed; i++)
			merge->frames[ids[i]] =
				checked(merge, op_slice_named_frame(merge->into, &frames[i]));
	}
}

/* The stack at @id in the numbering of @into. Its caller is OP_NONE until that has been moved. */
static struct op_stack translate_stack(const struct merge *merge, uint32_t id)
{
	const struct op_stack stack = merge->from->stacks.items[id];

	return (struct op_stack){ stack.caller == OP_NONE ? OP_NONE : merge->stacks[stack.caller],
				  merge->frames[stack.frame] };
}

/* Moves the stacks that @is_wanted marks, once their frames have been moved. */
static void move_stacks(struct merge *merge, const bool *is_wanted)
{
	const size_t count = merge->from->stacks.count;

	for (size_t id = 0; id < count && !merge->failed; id++) {
		for (enum op_search_step step = 0; step < OP_NR_STEPS; step++) {
			const size_t ahead = id + (BATCH >> step);

			if (ahead < count && is_wanted[ahead])
				op_slice_prefetch_stack(merge->into, step,
							translate_stack(merge, ahead));
		}
		if (!is_wanted[id])
			continue;

		const struct op_stack stack = translate_stack(merge, id);

		merge->stacks[id] =
			checked(merge, op_slice_stack(merge->into, stack.caller, stack.frame));
	}
}

/* Moves the stacks of the samples that are kept, with their callers and their frames. */
static struct op_error *move_code(struct merge *merge)
{
	const struct op_slice *from = merge->from;
	op_autofree bool *stacks = calloc(from->stacks.count + 1, sizeof(*stacks));
	op_autofree bool *frames = calloc(from->frames.count + 1, sizeof(*frames));
	struct op_sample_key key;

	OP_TRY_ALLOC(stacks && frames);
	for (size_t id = 0; id < from->samples.count; id++)
		if (is_kept(merge, id, &key) && key.stack != OP_NONE)
			stacks[key.stack] = true;
	for (size_t id = from->stacks.count; id--;) {
		if (!stacks[id])
			continue;
		frames[from->stacks.items[id].frame] = true;
		if (from->stacks.items[id].caller != OP_NONE)
			stacks[from->stacks.items[id].caller] = true;
	}
	move_frames(merge, frames);
	move_stacks(merge, stacks);
	OP_TRY_ALLOC(!merge->failed);
	return NULL;
}

/* Recurses at most OP_MAX_LABELS deep. */
static uint32_t move_labels(struct merge *merge, uint32_t id)
{
	if (id == OP_NONE)
		return OP_NONE;
	if (merge->labels[id] != OP_NONE)
		return merge->labels[id];

	const struct op_label_set *label = &merge->from->labels.items[id];
	uint32_t others = move_labels(merge, label->others);

	if (!merge->failed)
		merge->labels[id] =
			op_slice_label(merge->into, others, op_slice_text(merge->from, label->key),
				       op_slice_text(merge->from, label->value));
	return checked(merge, merge->labels[id]);
}

static void translate_key(struct merge *merge, struct op_sample_key *key)
{
	key->stack = key->stack == OP_NONE ? OP_NONE : merge->stacks[key->stack];
	key->domain = move_domain(merge, key->domain);
	key->application = move_image(merge, key->application);
	key->comm = move_string(merge, key->comm);
	key->thread = move_string(merge, key->thread);
	key->labels = move_labels(merge, key->labels);
	key->cgroup = move_string(merge, key->cgroup);
	key->serves = move_domain(merge, key->serves);
	key->event = merge->events[key->event];
	key->source = merge->sources[key->source];
}

/* Adds the next few of the samples, or with @is_timed of the ticks, from *@next on. */
static struct op_error *move_batch(struct merge *merge, bool is_timed, size_t *next, size_t end)
{
	const struct op_slice *from = merge->from;
	struct op_sample_key keys[BATCH];
	struct op_tick parts[BATCH];
	uint32_t ids[BATCH];
	size_t count = 0;

	for (; count < BATCH && *next < end; ++*next) {
		parts[count] =
			is_timed ? from->ticks.items[*next]
				 : (struct op_tick){ *next, 0, from->samples.items[*next].count,
						     from->samples.items[*next].weight };
		if (is_kept(merge, parts[count].sample, &keys[count]))
			translate_key(merge, &keys[count++]);
	}
	OP_TRY_ALLOC(!merge->failed && op_slice_samples(merge->into, keys, count, ids));
	for (size_t i = 0; i < count; i++)
		OP_TRY_ALLOC(is_timed ? op_slice_count_when(merge->into, ids[i],
							    parts[i].second * OP_NS_PER_S,
							    parts[i].count, parts[i].weight)
				      : op_slice_count_at(merge->into, ids[i], parts[i].count,
							  parts[i].weight));
	return NULL;
}

static struct op_error *move_terms(struct merge *merge)
{
	for (uint32_t i = 0; i < OP_NR_SOURCES; i++) {
		struct op_term term = op_slice_source_term(merge->from, i);

		merge->sources[i] = i >= OP_FIRST_SPARE_SOURCE && term.name
					    ? op_slice_source(merge->into, &term)
					    : i;
		OP_TRY_ALLOC(merge->sources[i] != OP_NONE);
	}
	for (uint32_t i = 0; i < OP_NR_OUTCOMES; i++) {
		struct op_term term = op_slice_outcome_term(merge->from, i);

		merge->outcomes[i] = i >= OP_FIRST_SPARE_OUTCOME && term.name
					     ? op_slice_outcome(merge->into, &term)
					     : i;
		OP_TRY_ALLOC(merge->outcomes[i] != OP_NONE);
	}
	return NULL;
}

/* Two slices may give their spare sources and outcomes different numbers. */
static void add_renumbered(const struct merge *merge, struct op_domain *sum,
			   const struct op_domain *part)
{
	struct op_domain moved = *part;

	memset(moved.tally, 0, sizeof(moved.tally));
	for (int source = 0; source < OP_NR_SOURCES; source++) {
		uint64_t *of = moved.tally[merge->sources[source]].of;

		for (int outcome = 0; outcome < OP_NR_OUTCOMES; outcome++)
			of[merge->outcomes[outcome]] += part->tally[source].of[outcome];
	}
	op_domain_add_sums(sum, &moved);
}

static struct op_error *move_sums(struct merge *merge)
{
	struct op_slice *into = merge->into;
	const struct op_slice *from = merge->from;
	struct op_setup setup = from->setup;

	if (!into->start_ns || (from->start_ns && from->start_ns < into->start_ns))
		into->start_ns = from->start_ns;
	into->end_ns = OP_MAX(into->end_ns, from->end_ns);
	into->sampled_ns += from->sampled_ns;
	setup.separate |= into->setup.separate;
	setup.has_threads |= into->setup.has_threads;
	if (!*setup.architecture)
		setup.architecture = into->setup.architecture;
	setup.follows_frame_pointers |= into->setup.follows_frame_pointers;
	setup.stack_size = OP_MAX(setup.stack_size, into->setup.stack_size);
	setup.callgraph = OP_MAX(setup.callgraph, into->setup.callgraph);
	setup.merged_s = OP_MAX(setup.merged_s, into->setup.merged_s);
	setup.thinned |= into->setup.thinned;
	OP_TRY_ALLOC(op_slice_set_setup(into, &setup));
	OP_TRY(move_terms(merge));

	for (size_t i = 0; i < from->events.count; i++) {
		merge->events[i] = op_slice_event(into, &from->events.items[i]);
		if (merge->events[i] == OP_NONE && into->events.count > UINT8_MAX)
			return op_error_new(OP_ERR_LIMIT, "the profile has more than 256 different "
							  "events; select a shorter time");
		OP_TRY_ALLOC(merge->events[i] != OP_NONE);
	}
	for (size_t i = 0; i < from->domains.count; i++) {
		const struct op_domain *part = &from->domains.items[i];

		merge->domains[i] = op_slice_domain(into, part);
		OP_TRY_ALLOC(merge->domains[i] != OP_NONE);

		struct op_domain *sum = &into->domains.items[merge->domains[i]];

		sum->vcpus = OP_MAX(sum->vcpus, part->vcpus);
		add_renumbered(merge, sum, part);
	}
	op_vec_each(note, &from->notes)
		OP_TRY_ALLOC(op_slice_note(into, note->kind, note->text, note->amount));
	return NULL;
}

/* Returns the one allocation that all of the tables share, or NULL. */
static uint32_t *allocate_tables(struct merge *merge)
{
	const struct op_slice *from = merge->from;
	size_t count = from->events.count + from->domains.count + from->strings.list.count +
		       from->images.count + from->symbols.count + from->frames.count +
		       from->stacks.count + from->labels.count;
	uint32_t *all = reallocarray(NULL, count + 1, sizeof(*all));

	if (!all)
		return NULL;
	memset(all, 0xff, count * sizeof(*all));
	merge->events = all;
	merge->domains = merge->events + from->events.count;
	merge->strings = merge->domains + from->domains.count;
	merge->images = merge->strings + from->strings.list.count;
	merge->symbols = merge->images + from->images.count;
	merge->frames = merge->symbols + from->symbols.count;
	merge->stacks = merge->frames + from->frames.count;
	merge->labels = merge->stacks + from->stacks.count;
	return all;
}

static struct op_error *move_all(struct merge merge, bool is_timed)
{
	const size_t end = is_timed ? merge.from->ticks.count : merge.from->samples.count;
	op_autofree uint32_t *tables = allocate_tables(&merge);

	OP_TRY_ALLOC(tables);
	OP_TRY(move_sums(&merge));
	OP_TRY(move_code(&merge));
	for (size_t next = 0; next < end;)
		OP_TRY(move_batch(&merge, is_timed, &next, end));
	return NULL;
}

struct op_error *op_slice_merge(struct op_slice *into, const struct op_slice *from,
				op_sample_filter *filter, void *arg)
{
	return move_all((struct merge){ into, from, filter, .arg = arg }, false);
}

struct op_error *op_slice_merge_timed(struct op_slice *into, const struct op_slice *from,
				      op_sample_filter *filter, void *arg)
{
	return move_all((struct merge){ into, from, filter, .arg = arg }, from->ticks.count);
}

struct op_error *op_slice_merge_sums(struct op_slice *into, const struct op_slice *from)
{
	op_autofree uint32_t *tables =
		calloc(from->events.count + from->domains.count + 1, sizeof(*tables));

	OP_TRY_ALLOC(tables);
	return move_sums(&(struct merge){ .into = into,
					  .from = from,
					  .events = tables,
					  .domains = tables + from->events.count });
}

void op_slice_write_off(struct op_slice *slice)
{
	op_vec_each(domain, &slice->domains) {
		domain->looks = (struct op_looks){ 0 };
		for (int source = 0; source < OP_NR_SOURCES; source++) {
			uint64_t *of = domain->tally[source].of;

			of[OP_LOST_WRITE] += of[OP_STORED];
			of[OP_STORED] = 0;
		}
	}
}
