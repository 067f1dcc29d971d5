// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/report/table.h"

/* All unnamed code of a row's image is one function, though a guest's may lie in many files. */
static const struct op_function *named_function(const struct op_row_key *key)
{
	return key->function && key->function->name ? key->function : NULL;
}

/* Labels and functions are equal pointers within a profile; across a diff only their text is. */
static uint64_t hash_key(const struct op_table *table, const struct op_row_key *key)
{
	if (!table->ledger.diff)
		return op_hash(
			op_hash((uintptr_t)key->owner.full + key->tid, (uintptr_t)key->image.full),
			(uintptr_t)named_function(key));

	uint64_t hash = op_hash_string(op_hash_string(0, key->owner.full), key->image.full);

	return key->function ? op_hash_string(hash, op_function_label(key->function)) : hash;
}

static bool same_key(const struct op_table *table, const struct op_row_key *a,
		     const struct op_row_key *b)
{
	if (!table->ledger.diff)
		return a->owner.full == b->owner.full && a->image.full == b->image.full &&
		       named_function(a) == named_function(b) && a->tgid == b->tgid &&
		       a->tid == b->tid;
	return !strcmp(a->owner.full, b->owner.full) && !strcmp(a->image.full, b->image.full) &&
	       !strcmp(a->file.brief, b->file.brief) &&
	       (!a->function ||
		(a->function->inlined == b->function->inlined &&
		 !strcmp(op_function_label(a->function), op_function_label(b->function))));
}

struct op_row *op_table_find(const struct op_table *table, const struct op_row_key *key)
{
	uint64_t hash = hash_key(table, key);

	op_index_each(id, &table->index, hash)
		if (same_key(table, &table->rows.items[id]->key, key))
			return table->rows.items[id];
	return NULL;
}

static struct op_row *find_or_add(struct op_table *table, const struct op_row_key *key)
{
	struct op_row *row = op_table_find(table, key);

	if (row)
		return row;
	row = op_arena_alloc(&table->ledger.arena, sizeof(*row));
	if (!row || !op_vec_push(&table->rows, row))
		return NULL;
	row->key = *key;
	return op_index_add(&table->index, hash_key(table, key), table->rows.count - 1) ? row
											: NULL;
}

static struct op_row_key key_of(const struct op_table *table, const struct op_profile *profile,
				const struct op_sample *sample, uint32_t image)
{
	bool by_thread =
		table->kind == OP_TABLE_XML && !op_is_guest(profile->data, sample->key.domain);

	return (struct op_row_key){
		.owner = op_profile_owner(profile, sample, image),
		.image = profile->labels[image].row,
		.file = profile->labels[image].row,
		.tgid = by_thread ? sample->key.tgid : OP_NONE,
		.tid = by_thread ? sample->key.tid : OP_NONE,
	};
}

struct op_row *op_table_row_at(struct op_table *table, const struct op_profile *profile,
			       const struct op_sample *sample, const struct op_place *place)
{
	const struct op_function *functions = profile->names->functions.items;
	struct op_row_key key = key_of(table, profile, sample, functions[place->function].image);

	key.function = &functions[profile->representative[place->function]];
	if (key.function->name)
		key.file = profile->labels[key.function->image].own;
	return find_or_add(table, &key);
}

/* The adding up of one side. */
struct pass {
	struct op_table *table;
	const struct op_profile *profile;
	enum op_side side;
	const char **owners; /* by column: the first one seen */
	OP_VEC(struct op_detail *) details;
	struct op_index detail_index;
};

static void free_pass(struct pass *pass)
{
	free(pass->owners);
	op_vec_free(&pass->details);
	op_index_free(&pass->detail_index);
}

/* NULL when out of memory. */
static struct op_detail *detail_at(struct pass *pass, struct op_row *row,
				   const struct op_place *place)
{
	uint64_t hash = op_hash((uintptr_t)row, place->address);

	op_index_each(id, &pass->detail_index, hash) {
		struct op_detail *known = pass->details.items[id];

		if (known->row == row && known->place->address == place->address)
			return known;
	}

	struct op_detail *detail = op_arena_alloc(&pass->table->ledger.arena, sizeof(*detail));

	if (!detail || !op_vec_push(&row->details, detail) ||
	    !op_vec_push(&pass->details, detail) ||
	    !op_index_add(&pass->detail_index, hash, pass->details.count - 1))
		return NULL;
	*detail = (struct op_detail){ .row = row, .place = place };
	return detail;
}

/* An address means nothing in the unnamed rest of a guest, which may be of any of its files. */
static const struct op_place *detailed_place(const struct op_profile *profile,
					     const struct op_place *place)
{
	static const struct op_place nowhere = { .function = OP_NONE, .outer = OP_NONE };
	const struct op_function *function = &profile->names->functions.items[place->function];
	const struct op_image *image = &profile->data->images.items[function->image];

	return !function->name && op_image_is_inside_guest(profile->data, image) ? &nowhere : place;
}

static struct op_error *add_sample(struct pass *pass, const struct op_sample *sample, size_t column)
{
	struct op_table *table = pass->table;
	const struct op_profile *profile = pass->profile;
	const struct op_place *place = NULL;
	struct op_row *row;

	if (table->kind == OP_TABLE_IMAGES) {
		struct op_row_key key =
			key_of(table, profile, sample, op_sample_image(profile->data, sample));

		row = find_or_add(table, &key);
	} else {
		place = &profile->names->places.items[op_sample_frame(profile->data, sample)];
		row = op_table_row_at(table, profile, sample, place);
	}
	OP_TRY_ALLOC(row && op_ledger_add(&table->ledger, &row->amounts, pass->side, column,
					  sample->count));

	if (!pass->owners[column])
		pass->owners[column] = row->key.owner.full;
	if (pass->owners[column] != row->key.owner.full && !table->several_owners)
		table->several_owners = strcmp(pass->owners[column], row->key.owner.full) != 0;

	if (place && table->report->details) {
		struct op_detail *detail = detail_at(pass, row, detailed_place(profile, place));

		OP_TRY_ALLOC(detail && op_ledger_add(&table->ledger, &detail->amounts, pass->side,
						     column, sample->count));
	}
	return NULL;
}

static struct op_error *add_side(struct op_table *table, const struct op_profile *profile,
				 enum op_side side)
{
	op_cleanup(
		free_pass) struct pass pass = { .table = table, .profile = profile, .side = side };

	pass.owners = calloc(table->ledger.columns.list.count, sizeof(*pass.owners));
	OP_TRY_ALLOC(pass.owners);
	op_vec_each(sample, &profile->data->samples) {
		uint32_t column = op_columns_find(&table->ledger.columns, profile, sample);

		if (column != OP_NONE && !(sample->key.flags & OP_SAMPLE_ARC))
			OP_TRY(add_sample(&pass, sample, column));
	}
	return NULL;
}

static bool is_listed(const struct op_table *table, const struct op_row *row)
{
	return !row->key.function || op_request_keeps(table->report->request, row->key.function);
}

static int compare_details(const void *a, const void *b)
{
	return OP_COMPARE((*(struct op_detail *const *)a)->place->address,
			  (*(struct op_detail *const *)b)->place->address);
}

struct op_error *op_table_build(struct op_table *table, const struct op_report *report,
				enum op_table_kind kind)
{
	const struct op_request *request = report->request;
	struct op_ledger *ledger = &table->ledger;

	table->report = report;
	table->kind = kind;
	if (kind == OP_TABLE_XML)
		OP_TRY(op_columns_build_classes(&ledger->columns, request->profile));
	else
		OP_TRY(op_ledger_init(ledger, request));
	for (int side = 0; side < OP_NR_SIDES && op_side_profile(request, side); side++)
		OP_TRY(add_side(table, op_side_profile(request, side), side));

	op_vec_each(row, &table->rows) {
		op_vec_sort(&(*row)->details, compare_details);
		if (is_listed(table, *row))
			OP_TRY_ALLOC(op_ledger_add_all(ledger, &ledger->total, &(*row)->amounts));
	}
	return NULL;
}

void op_table_free(struct op_table *table)
{
	op_vec_each(row, &table->rows) {
		op_vec_free(&(*row)->details);
		op_vec_free(&(*row)->callers);
		op_vec_free(&(*row)->callees);
	}
	op_vec_free(&table->rows);
	op_index_free(&table->index);
	op_ledger_free(&table->ledger);
}

struct op_error *op_table_choose(const struct op_table *table, struct op_rows *rows)
{
	op_vec_each(row, &table->rows)
		if (is_listed(table, *row) && op_ledger_shows(&table->ledger, &(*row)->amounts,
							      table->report->request->threshold))
			OP_TRY_ALLOC(op_vec_push(rows, *row));
	return NULL;
}

static int compare_symbol_names(const void *a, const void *b)
{
	const struct op_row_key *x = &(*(struct op_row *const *)a)->key;
	const struct op_row_key *y = &(*(struct op_row *const *)b)->key;

	return strcmp(x->image.full, y->image.full)
		       ?: strcmp(op_function_label(x->function), op_function_label(y->function));
}

struct op_error *op_table_mark_namesakes(struct op_table *table)
{
	op_autovec struct op_rows rows = { 0 };

	op_vec_each(row, &table->rows)
		if ((*row)->key.file.full != (*row)->key.image.full)
			OP_TRY_ALLOC(op_vec_push(&rows, *row));
	op_vec_sort(&rows, compare_symbol_names);
	for (size_t first = 0, end = 0; first < rows.count; first = end) {
		bool files_differ = false;

		while (end < rows.count &&
		       !compare_symbol_names(&rows.items[first], &rows.items[end]))
			files_differ |= rows.items[end++]->key.file.full !=
					rows.items[first]->key.file.full;
		for (size_t i = first; i < end; i++)
			rows.items[i]->has_namesake = files_differ;
	}
	return NULL;
}
