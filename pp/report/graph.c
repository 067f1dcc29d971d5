// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/report/graph.h"

#include "pp/report/order.h"

/* A stack in terms of rows. It has a node for each inlined function too. */
struct node {
	struct op_row *row;
	struct op_arc *arc; /* from the caller */
	uint32_t caller;
};

/* The node of a stored stack, which holds for the samples whose rows are those of @sample. */
struct cached_node {
	const struct op_sample *sample;
	uint32_t node;
};

struct graph {
	struct op_table *table;
	const struct op_profile *profile;
	OP_VEC(struct node) nodes;
	struct cached_node *cache; /* by stack */
	OP_VEC(struct op_arc *) arcs;
	struct op_index arc_index;
};

static void free_graph(struct graph *graph)
{
	op_vec_free(&graph->nodes);
	op_vec_free(&graph->arcs);
	op_index_free(&graph->arc_index);
	free(graph->cache);
}

static struct op_arc *new_arc(struct op_table *table, struct op_row *caller, struct op_row *callee)
{
	struct op_arc *arc = op_arena_alloc(&table->ledger.arena, sizeof(*arc));

	if (arc)
		*arc = (struct op_arc){ .caller = caller, .callee = callee };
	return arc;
}

/* NULL when out of memory. */
static struct op_arc *arc_between(struct graph *graph, struct op_row *caller, struct op_row *callee)
{
	uint64_t hash = op_hash((uintptr_t)caller, (uintptr_t)callee);

	op_index_each(id, &graph->arc_index, hash)
		if (graph->arcs.items[id]->caller == caller &&
		    graph->arcs.items[id]->callee == callee)
			return graph->arcs.items[id];

	struct op_arc *arc = new_arc(graph->table, caller, callee);

	if (!arc || !op_vec_push(&graph->arcs, arc) ||
	    !op_index_add(&graph->arc_index, hash, graph->arcs.count - 1))
		return NULL;
	return arc;
}

/* Moves *@node inwards, through the functions that @place is inlined in, to @place. */
static struct op_error *descend(struct graph *graph, const struct op_sample *sample,
				uint32_t place_id, uint32_t *node)
{
	const struct op_place *place = &graph->profile->names->places.items[place_id];

	if (place->outer != OP_NONE)
		OP_TRY(descend(graph, sample, place->outer, node));

	struct node next = { .row = op_table_row_at(graph->table, graph->profile, sample, place),
			     .caller = *node };

	OP_TRY_ALLOC(next.row);
	if (next.caller != OP_NONE) {
		next.arc = arc_between(graph, graph->nodes.items[next.caller].row, next.row);
		OP_TRY_ALLOC(next.arc);
	}
	OP_TRY_ALLOC(graph->nodes.count < OP_NONE && op_vec_push(&graph->nodes, next));
	*node = graph->nodes.count - 1;
	return NULL;
}

static bool same_rows(const struct graph *graph, const struct op_sample_key *a,
		      const struct op_sample_key *b)
{
	return a->application == b->application && a->source == b->source &&
	       (graph->table->kind != OP_TABLE_XML || (a->tgid == b->tgid && a->tid == b->tid));
}

/* Recurses at most OP_MAX_STACK_DEPTH deep. */
static struct op_error *node_of(struct graph *graph, const struct op_sample *sample,
				uint32_t stack_id, uint32_t *ret)
{
	const struct op_stack *stack = &graph->profile->data->stacks.items[stack_id];
	struct cached_node *cached = &graph->cache[stack_id];

	if (!cached->sample || !same_rows(graph, &cached->sample->key, &sample->key)) {
		uint32_t node = OP_NONE;

		if (stack->caller != OP_NONE)
			OP_TRY(node_of(graph, sample, stack->caller, &node));
		OP_TRY(descend(graph, sample, stack->frame, &node));
		*cached = (struct cached_node){ sample, node };
	}
	*ret = cached->node;
	return NULL;
}

static struct op_error *count_sample(struct graph *graph, const struct op_sample *sample)
{
	struct op_ledger *ledger = &graph->table->ledger;
	uint32_t column = op_columns_find(&ledger->columns, graph->profile, sample), leaf = 0;

	OP_TRY(node_of(graph, sample, sample->key.stack, &leaf));
	for (const struct node *node = &graph->nodes.items[leaf]; node->arc;
	     node = &graph->nodes.items[node->caller]) {
		if (node->arc->last == sample)
			continue;
		node->arc->last = sample;
		OP_TRY_ALLOC(
			op_ledger_add(ledger, &node->arc->amounts, OP_NEW, column, sample->count));
	}
	return NULL;
}

static bool list_arc(struct op_ledger *ledger, struct op_arcs *arcs, struct op_arc *arc)
{
	return arc && op_vec_push(arcs, arc) &&
	       op_ledger_add_all(ledger, &arcs->total, &arc->amounts);
}

static uint64_t count_of(const struct op_arc *arc)
{
	return op_amount(&arc->amounts, OP_NEW, 0);
}

static int compare_places(const void *a, const void *b, void *report)
{
	const struct op_row *x = *(struct op_row *const *)a, *y = *(struct op_row *const *)b;

	if (x->key.image.full != y->key.image.full)
		return strcmp(x->key.image.full, y->key.image.full);

	int order = op_rows_compare_by(report, OP_SORT_ADDRESS, x, y);

	return order ? order : op_rows_compare_names(report, x, y);
}

/* Equal arcs go by image and address. Rows are far fewer, so they are compared once, here. */
static struct op_error *rank_rows(const struct op_table *table)
{
	op_autovec struct op_rows rows = { 0 };

	op_vec_each(row, &table->rows)
		OP_TRY_ALLOC(op_vec_push(&rows, *row));
	op_vec_sort_with(&rows, compare_places, table->report);
	for (size_t i = 0; i < rows.count; i++)
		rows.items[i]->rank = i;
	return NULL;
}

static int compare_callers(const void *a, const void *b)
{
	const struct op_arc *x = *(struct op_arc *const *)a, *y = *(struct op_arc *const *)b;
	int order = OP_COMPARE(count_of(x), count_of(y));

	return order ? order : OP_COMPARE(x->caller->rank, y->caller->rank);
}

static int compare_callees(const void *a, const void *b)
{
	const struct op_arc *x = *(struct op_arc *const *)a, *y = *(struct op_arc *const *)b;
	int order = OP_COMPARE(count_of(y), count_of(x));

	if (!order)
		order = OP_COMPARE(op_arc_is_self(x), op_arc_is_self(y));
	return order ? order : OP_COMPARE(x->callee->rank, y->callee->rank);
}

static void prune_and_sort(struct op_arcs *arcs, const struct op_report *report,
			   int (*compare)(const void *, const void *))
{
	double least = report->request->threshold * (double)op_amount(&arcs->total, OP_NEW, 0);
	size_t kept = 0;

	op_vec_each(arc, arcs)
		if ((double)count_of(*arc) * 100 >= least)
			arcs->items[kept++] = *arc;
	arcs->count = kept;
	op_vec_sort(arcs, compare);
}

static struct op_error *finish_row(struct op_table *table, struct op_row *row)
{
	struct op_arc *self = new_arc(table, NULL, row);

	OP_TRY_ALLOC(self);
	self->amounts = row->amounts;
	OP_TRY_ALLOC(list_arc(&table->ledger, &row->callees, self));
	prune_and_sort(&row->callers, table->report, compare_callers);
	prune_and_sort(&row->callees, table->report, compare_callees);
	return NULL;
}

struct op_error *op_graph_build(struct op_table *table)
{
	const struct op_profile *profile = table->report->request->profile;
	op_cleanup(free_graph) struct graph graph = { .table = table, .profile = profile };

	graph.cache = calloc(profile->data->stacks.count + 1, sizeof(*graph.cache));
	OP_TRY_ALLOC(graph.cache && op_vec_reserve(&graph.nodes, profile->data->stacks.count + 1));
	op_vec_each(sample, &profile->data->samples)
		OP_TRY(count_sample(&graph, sample));
	op_vec_each(arc, &graph.arcs)
		OP_TRY_ALLOC(list_arc(&table->ledger, &(*arc)->callee->callers, *arc) &&
			     list_arc(&table->ledger, &(*arc)->caller->callees, *arc));
	OP_TRY(rank_rows(table));
	op_vec_each(row, &table->rows)
		OP_TRY(finish_row(table, *row));
	return NULL;
}
