// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/top/view.h"

#include <limits.h>
#include <wchar.h>
#include <wctype.h>

#include "libutil/escape.h"
#include "pp/top/cell.h"

static struct op_error *refill(struct op_view *view)
{
	const char *chosen = view->steps[view->level].chosen;
	struct op_board_query query = {
		.list = view->steps[view->level].list,
		.event = view->event,
		.path = view->steps,
		.nr_steps = view->level,
		.filter = *view->filter ? view->filter : NULL,
	};

	op_board_free(&view->board);
	OP_TRY(op_board_fill(&view->board, &view->snapshot, &query));
	view->cursor = 0;
	for (size_t i = 1; chosen && i < view->board.rows.count; i++)
		if (!strcmp(view->board.rows.items[i].key, chosen))
			view->cursor = i;
	return NULL;
}

struct op_error *op_view_update(struct op_view *view)
{
	const struct op_slice *slice = view->snapshot.profile->data;

	if (!view->has_first_key)
		view->steps[0].list.key = slice->domains.count > 1 ? OP_BY_DOMAIN : OP_BY_PROCESS;
	view->event = 0;
	op_vec_each(event, &slice->events)
		if (!strcmp(event->name, view->followed.name) &&
		    event->mask == view->followed.mask && event->count == view->followed.count)
			view->event = event - slice->events.items;
	return refill(view);
}

static struct op_error *move_to(struct op_view *view, size_t row)
{
	view->cursor = OP_MIN(row, view->board.rows.count - 1);

	struct op_board_step *step = &view->steps[view->level];
	const char *key = view->board.rows.items[view->cursor].key;

	free(step->chosen);
	step->chosen = key ? strdup(key) : NULL;
	OP_TRY_ALLOC(!key || step->chosen);
	return NULL;
}

static struct op_error *move_up(struct op_view *view, size_t rows)
{
	return move_to(view, view->cursor - OP_MIN(view->cursor, rows));
}

static struct op_error *show_list(struct op_view *view, struct op_board_list list)
{
	free(view->steps[view->level].chosen);
	view->steps[view->level] = (struct op_board_step){ list, NULL };
	*view->filter = '\0';
	return refill(view);
}

/* The functions, or the callers of the outermost that was chosen on the way to the last list. */
static struct op_board_list next_functions(const struct op_view *view)
{
	struct op_board_list list = { OP_BY_FUNCTION, 0 };

	for (size_t i = 0; i < view->level; i++)
		if (view->steps[i].list.key == OP_BY_FUNCTION)
			list.depth = view->steps[i].list.depth + 1;
	return list;
}

static struct op_error *descend(struct op_view *view)
{
	bool is_of_domains = view->steps[view->level].list.key == OP_BY_DOMAIN;

	if (view->level + 1 == OP_VIEW_MAX_STEPS)
		return NULL;
	/* The row that was chosen may have left the list, and the cursor with it. */
	OP_TRY(move_to(view, view->cursor));
	view->level++;
	return show_list(view, is_of_domains ? (struct op_board_list){ OP_BY_PROCESS, 0 }
					     : next_functions(view));
}

/* Goes @stride keys on, and further until it is at one that is recorded. */
static struct op_error *switch_key(struct op_view *view, unsigned stride)
{
	const uint32_t keys = view->snapshot.profile->recorded_keys | OP_BY(FUNCTION);
	enum op_by key = view->steps[view->level].list.key;

	do
		key = (key + stride) % OP_NR_KEYS;
	while (!(keys & op_key_bit(key)));
	return show_list(view, key == OP_BY_FUNCTION ? next_functions(view)
						     : (struct op_board_list){ key, 0 });
}

static struct op_error *back_out(struct op_view *view)
{
	if (*view->filter)
		*view->filter = '\0';
	else if (view->level)
		view->level--;
	return refill(view);
}

static struct op_error *next_event(struct op_view *view)
{
	const struct op_slice *slice = view->snapshot.profile->data;

	if (!slice->events.count)
		return NULL;
	view->event = (view->event + 1) % slice->events.count;
	view->followed = slice->events.items[view->event];
	return refill(view);
}

static void erase_character(char *text)
{
	size_t size = strlen(text);

	while (size && (text[--size] & 0xc0) == 0x80)
		;
	text[size] = '\0';
}

static void append_character(char text[OP_VIEW_FILTER_SIZE], uint32_t key)
{
	size_t size = strlen(text);
	mbstate_t state = { 0 };

	if (key >= OP_KEY_UP || !iswprint(key) || size + MB_LEN_MAX >= OP_VIEW_FILTER_SIZE)
		return;

	size_t added = wcrtomb(text + size, (wchar_t)key, &state);

	text[added == (size_t)-1 ? size : size + added] = '\0';
}

static struct op_error *edit_filter(struct op_view *view, uint32_t key)
{
	if (key == OP_KEY_ESCAPE)
		*view->filter = '\0';
	else if (key == OP_KEY_ERASE)
		erase_character(view->filter);
	else
		append_character(view->filter, key);
	view->typing = key != OP_KEY_ESCAPE && key != OP_KEY_ENTER;
	OP_TRY(refill(view));
	/* On the best match, so that Enter opens it. */
	return *view->filter ? move_to(view, 1) : NULL;
}

struct op_error *op_view_press(struct op_view *view, uint32_t key)
{
	view->has_first_key = true;
	if (view->typing)
		return edit_filter(view, key);

	switch (key) {
	case OP_KEY_UP:
	case 'k':
		return move_up(view, 1);
	case OP_KEY_DOWN:
	case 'j':
		return move_to(view, view->cursor + 1);
	case OP_KEY_PAGE_UP:
		return move_up(view, view->page_rows);
	case OP_KEY_PAGE_DOWN:
		return move_to(view, view->cursor + view->page_rows);
	case OP_KEY_HOME:
		return move_to(view, 0);
	case OP_KEY_END:
		return move_to(view, SIZE_MAX);
	case OP_KEY_ENTER:
	case OP_KEY_RIGHT:
	case 'l':
		return descend(view);
	case OP_KEY_LEFT:
	case OP_KEY_ERASE:
	case OP_KEY_ESCAPE:
	case 'h':
		return back_out(view);
	case 'b':
	case '\t':
		return switch_key(view, 1);
	case 'B':
		return switch_key(view, OP_NR_KEYS - 1);
	case 'e':
		return next_event(view);
	case '/':
		view->typing = true;
		break;
	case 'p':
	case ' ':
		view->paused = !view->paused;
		break;
	case 'q':
		view->ended = true;
		break;
	default:
		break;
	}
	return NULL;
}

static void put_plural(struct op_buffer *out, struct op_board_list list)
{
	const char *word = list.depth ? "caller" : op_key_word(list.key);

	if (list.key == OP_BY_BEHIND || list.key == OP_BY_ACTIVITY)
		op_buffer_puts(out, word);
	else
		op_buffer_printf(out, list.key == OP_BY_PROCESS ? "%ses" : "%ss", word);
}

void op_view_breadcrumbs(struct op_buffer *out, const struct op_view *view)
{
	for (const struct op_board_step *step = view->steps; step < view->steps + view->level;
	     step++) {
		if (step->chosen) {
			op_escape(out, op_cell_name_in(step->chosen, step->list));
		} else {
			op_buffer_puts(out, "all ");
			put_plural(out, step->list);
		}
		op_buffer_puts(out, " > ");
	}
	put_plural(out, view->steps[view->level].list);
	if (*view->filter || view->typing) {
		op_buffer_puts(out, "  filter: ");
		op_escape(out, view->filter);
	}
}

void op_view_free(struct op_view *view)
{
	op_snapshot_free(&view->snapshot);
	op_board_free(&view->board);
	for (size_t i = 0; i < OP_VIEW_MAX_STEPS; i++)
		free(view->steps[i].chosen);
}
