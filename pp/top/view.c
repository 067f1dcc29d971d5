// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/top/view.h"

#include <limits.h>
#include <wchar.h>
#include <wctype.h>

#include "libutil/escape.h"

static struct op_error *refill(struct op_view *view)
{
	const char *chosen = view->chosen[view->level];
	struct op_board_query query = {
		.level = view->level,
		.event = view->event,
		.domain = view->level > OP_BOARD_DOMAINS ? view->chosen[OP_BOARD_DOMAINS] : NULL,
		.image = view->level > OP_BOARD_IMAGES ? view->chosen[OP_BOARD_IMAGES] : NULL,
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

	const char *key = view->board.rows.items[view->cursor].key;

	free(view->chosen[view->level]);
	view->chosen[view->level] = key ? strdup(key) : NULL;
	OP_TRY_ALLOC(!key || view->chosen[view->level]);
	return NULL;
}

static struct op_error *move_up(struct op_view *view, size_t rows)
{
	return move_to(view, view->cursor - OP_MIN(view->cursor, rows));
}

static struct op_error *descend(struct op_view *view)
{
	if (view->level == OP_BOARD_FUNCTIONS)
		return NULL;
	/* The row that was chosen may have left the list, and the cursor with it. */
	OP_TRY(move_to(view, view->cursor));
	view->level++;
	*view->filter = '\0';
	free(op_steal(view->chosen[view->level]));
	return refill(view);
}

static struct op_error *back_out(struct op_view *view)
{
	if (*view->filter)
		*view->filter = '\0';
	else if (view->level > OP_BOARD_DOMAINS)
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

void op_view_breadcrumbs(struct op_buffer *out, const struct op_view *view)
{
	static const char *const lists[OP_NR_BOARD_LEVELS] = { "domains", "images", "functions" };
	enum op_board_level level = OP_BOARD_DOMAINS;

	for (; level < OP_BOARD_FUNCTIONS && level != view->level; level++) {
		if (view->chosen[level])
			op_escape(out, view->chosen[level]);
		else
			op_buffer_printf(out, "all %s", lists[level]);
		op_buffer_puts(out, " > ");
	}
	op_buffer_puts(out, lists[level]);
	if (*view->filter || view->typing) {
		op_buffer_puts(out, "  filter: ");
		op_escape(out, view->filter);
	}
}

void op_view_free(struct op_view *view)
{
	op_snapshot_free(&view->snapshot);
	op_board_free(&view->board);
	for (size_t i = 0; i < OP_NR_BOARD_LEVELS; i++)
		free(view->chosen[i]);
}
