// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/elf/function_search.h"

#include <elf.h>

#include "daemon/inspect/linux_guest/elf/jump_targets.h"
#include "libutil/vec.h"

#define MAX_SYMBOLS (4 << 20) /* in a table */
#define MAX_HITS 8192
#define MAX_NAMES_SIZE (512 << 10)
#define CHUNK_SIZE (16 * OP_SPARSE_PAGE_SIZE)

/* Each table goes through the first three in turn. */
enum stage {
	LOCATING,
	SCANNING,
	NAMING,
	ENDED
};

/* Gap i has the starts and ends of functions that lie after offset i - 1, up to offset i. */
struct gap {
	uint64_t lowest, highest;
};

struct op_function_search {
	struct op_elf_head head;
	uint64_t *offsets;
	struct gap *gaps;
	size_t count;

	enum stage stage;
	bool is_at_dynsym;
	struct op_elf_table table;
	uint64_t next; /* symbol to scan, or hit to name */
	OP_VEC(struct op_elf_function) hits;

	struct op_symtab *found;
	size_t nr_hits, names_size; /* of both tables */
	enum op_search_verdict verdict;
};

struct op_function_search *op_function_search_new(const struct op_elf_head *head,
						  const uint64_t *offsets, size_t count)
{
	op_cleanup(op_function_search_freep) struct op_function_search *search =
		calloc(1, sizeof(*search));

	if (!search)
		return NULL;
	search->head = *head;
	search->count = count;
	search->offsets = calloc(count + 1, sizeof(*offsets));
	search->gaps = calloc(count + 1, sizeof(*search->gaps));
	search->found = op_symtab_new();
	if (!search->offsets || !search->gaps || !search->found)
		return NULL;
	for (size_t i = 0; i < count; i++)
		search->offsets[i] = offsets[i];
	for (size_t i = 0; i <= count; i++)
		search->gaps[i].lowest = UINT64_MAX;
	return op_steal(search);
}

void op_function_search_free(struct op_function_search *search)
{
	if (!search)
		return;
	free(search->offsets);
	free(search->gaps);
	op_vec_free(&search->hits);
	op_symtab_free(search->found);
	free(search);
}

static void judge(struct op_function_search *search, enum op_search_verdict verdict)
{
	search->verdict = OP_MAX(search->verdict, verdict);
}

static void begin(struct op_function_search *search, enum stage stage)
{
	search->stage = stage;
	search->next = 0;
}

/* Returns the number of its gap. */
static size_t note_boundary(struct op_function_search *search, uint64_t boundary)
{
	size_t at = op_offsets_below(search->offsets, search->count, boundary);
	struct gap *gap = &search->gaps[at];

	gap->lowest = OP_MIN(gap->lowest, boundary);
	gap->highest = OP_MAX(gap->highest, boundary);
	return at;
}

static bool offer(struct op_function_search *search, const struct op_elf_function *function)
{
	/* `strip -x` leaves a .symtab without the local functions. */
	if (!search->is_at_dynsym && ELF64_ST_BIND(function->info) == STB_LOCAL)
		judge(search, OP_SEARCH_COMPLETE);
	if (note_boundary(search, function->start) ==
	    note_boundary(search, function->start + function->size))
		return true;
	if (search->nr_hits == MAX_HITS) {
		judge(search, OP_SEARCH_OVER_LIMIT);
		return true;
	}
	search->nr_hits++;
	return op_vec_push(&search->hits, *function);
}

static bool locate(struct op_function_search *search, struct op_sparse_file *file)
{
	const struct op_elf_head *head = &search->head;
	struct op_elf_table table = { 0 };
	enum op_elf_presence found = search->is_at_dynsym ? op_elf_find_dynsym(file, head, &table)
							  : op_elf_find_symtab(file, head, &table);
	struct op_elf_function targets[OP_ELF_MAX_JUMPS];
	size_t nr_targets = head->is_vdso && search->is_at_dynsym
				    ? op_elf_find_jump_targets(file, head, &table, targets)
				    : 0;

	if (file->is_put_off)
		return true;
	if (found == OP_ELF_UNREAD)
		judge(search, OP_SEARCH_INCOMPLETE);
	if (table.count > MAX_SYMBOLS) {
		judge(search, OP_SEARCH_OVER_LIMIT);
		table.count = MAX_SYMBOLS;
	}
	search->table = table;
	begin(search, SCANNING);
	for (size_t i = 0; i < nr_targets; i++)
		if (!offer(search, &targets[i]))
			return false;
	return true;
}

static bool scan_chunk(struct op_function_search *search, struct op_sparse_file *file)
{
	const struct op_elf_table *table = &search->table;
	const size_t symbol_size = op_elf_symbol_size(&search->head);
	const uint64_t offset = table->offset + search->next * symbol_size;
	uint8_t bytes[CHUNK_SIZE];
	size_t size = OP_MIN((table->count - search->next) * symbol_size,
			     sizeof(bytes) - offset % OP_SPARSE_PAGE_SIZE);
	struct op_cursor in = op_sparse_read(file, offset, bytes, size);
	const size_t got = in.left;

	while (in.left >= symbol_size) {
		struct op_elf_function function = { .number = search->next++ };

		if (op_elf_take_function(&search->head, &in, &function) &&
		    !offer(search, &function))
			return false;
	}
	if (got < size && !file->is_put_off) {
		uint64_t after_hole = offset + got + op_sparse_left_in_page(offset + got);

		judge(search, OP_SEARCH_INCOMPLETE);
		search->next = (after_hole - table->offset + symbol_size - 1) / symbol_size;
	}
	return true;
}

static bool name_hit(struct op_function_search *search, struct op_sparse_file *file)
{
	const struct op_elf_function *hit = &search->hits.items[search->next];
	char name[OP_ELF_MAX_NAME];
	enum op_elf_presence found = op_elf_read_name(file, &search->table, hit, name);

	if (found != OP_ELF_FOUND)
		*name = '\0';

	enum op_binding binding = op_elf_read_binding(file, &search->table, hit, name);

	if (file->is_put_off)
		return true;
	search->next++;
	search->names_size += strlen(name);
	if (found == OP_ELF_UNREAD)
		judge(search, OP_SEARCH_INCOMPLETE);
	if (search->names_size > MAX_NAMES_SIZE) {
		judge(search, OP_SEARCH_OVER_LIMIT);
		search->next = search->hits.count;
		return true;
	}
	return !*name || !op_failed(op_symtab_add(search->found, hit->start, hit->size,
						  op_span_of(name), binding));
}

static bool end_table(struct op_function_search *search)
{
	struct gap *gaps = search->gaps;

	op_vec_free(&search->hits);
	if (!search->is_at_dynsym && search->verdict != OP_SEARCH_COMPLETE) {
		search->is_at_dynsym = true;
		begin(search, LOCATING);
		return true;
	}
	/* From here on, each gap looks on into its neighbours. */
	for (size_t i = 1, back = search->count; back; i++, back--) {
		gaps[i].highest = OP_MAX(gaps[i].highest, gaps[i - 1].highest);
		gaps[back - 1].lowest = OP_MIN(gaps[back - 1].lowest, gaps[back].lowest);
	}
	begin(search, ENDED);
	return !op_failed(op_symtab_finish(search->found));
}

static bool step(struct op_function_search *search, struct op_sparse_file *file)
{
	if (search->stage == NAMING)
		return search->next < search->hits.count ? name_hit(search, file)
							 : end_table(search);
	if (search->stage == LOCATING)
		return locate(search, file);
	if (search->next < search->table.count)
		return scan_chunk(search, file);
	begin(search, NAMING);
	return true;
}

bool op_function_search_run(struct op_function_search *search, struct op_sparse_file *file)
{
	while (search->stage != ENDED && !file->is_put_off)
		if (!step(search, file))
			return false;
	return true;
}

enum op_search_verdict op_function_search_verdict(const struct op_function_search *search)
{
	return search->verdict;
}

bool op_function_search_result(const struct op_function_search *search, size_t at,
			       uint64_t *ret_offset, struct op_stretch *ret)
{
	if (at >= search->count)
		return false;

	const struct op_symbol *function = op_symtab_find(search->found, search->offsets[at]);

	*ret_offset = search->offsets[at];
	*ret = (struct op_stretch){ search->gaps[at].highest, search->gaps[at + 1].lowest,
				    function ? *function : (struct op_symbol){ 0 } };
	return true;
}
