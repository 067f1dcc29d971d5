// SPDX-License-Identifier: GPL-3.0-or-later
/* The only file that uses curses. */
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <poll.h>
#include <wchar.h>

#include "libutil/clock.h"
#include "libutil/escape.h"
#include "pp/top/top.h"
#include "pp/top/view.h"

#define ESCAPE_DELAY_MS 50

enum {
	SUMMARY_LINE,
	TRAIL_LINE,
	HEADING_LINE,
	FIRST_ROW_LINE,
};

struct screen {
	SCREEN *terminal;
	struct op_view view;
	size_t top_row;
	struct op_error *trouble; /* why the last refresh failed */
};

static void screen_free(struct screen *screen)
{
	if (screen->terminal) {
		endwin();
		delscreen(screen->terminal);
	}
	op_view_free(&screen->view);
	op_error_free(screen->trouble);
}

/* Fills the line with as much of the escaped @text as fits. */
static void draw_line(int line, attr_t style, const char *text)
{
	if (move(line, 0) == ERR)
		return;
	attrset(style);
	hline(' ' | style, COLS);
	for (int left = COLS; *text;) {
		uint32_t point = 0;

		text += OP_MAX(op_utf8_decode(text, &point), 1);

		wchar_t character = point && wcwidth((wchar_t)point) >= 0 ? (wchar_t)point : L'?';

		left -= wcwidth(character);
		if (left < 0)
			break;
		addnwstr(&character, 1);
	}
}

static void draw_rows(struct screen *screen)
{
	struct op_view *view = &screen->view;
	size_t rows = OP_MAX(LINES - FIRST_ROW_LINE - 1, 1), count = view->board.rows.count;
	size_t top = OP_MIN(screen->top_row, count - OP_MIN(count, rows));

	if (view->cursor < top)
		top = view->cursor;
	else if (view->cursor >= top + rows)
		top = view->cursor + 1 - rows;
	screen->top_row = top;
	view->page_rows = rows;

	draw_line(HEADING_LINE, A_BOLD | A_UNDERLINE, view->board.heading);
	for (size_t i = top; i < OP_MIN(count, top + rows); i++)
		draw_line(FIRST_ROW_LINE + (int)(i - top), i == view->cursor ? A_REVERSE : A_NORMAL,
			  view->board.rows.items[i].text);
}

static void put_foot(struct op_buffer *line, const struct screen *screen)
{
	const struct op_view *view = &screen->view;

	if (view->typing) {
		op_buffer_puts(line, "Type to filter   Enter keep   Esc clear");
	} else if (view->paused) {
		op_buffer_puts(line, "PAUSED: p resumes");
	} else if (screen->trouble) {
		op_buffer_puts(line, "NOT LIVE: ");
		op_escape(line, screen->trouble->message);
	} else if (!view->snapshot.sampling) {
		op_buffer_puts(line, "SAMPLING IS OFF: opcontrol --start resumes it");
	} else {
		op_buffer_printf(
			line, "Enter open   Esc back   b group by   / filter   p pause   %sq quit",
			view->snapshot.profile->data->events.count > 1 ? "e event   " : "");
	}
}

static struct op_error *draw(struct screen *screen)
{
	op_autobuffer struct op_buffer line = { 0 };

	erase();
	op_board_summary(&line, screen->view.snapshot.profile, screen->view.event);
	draw_line(SUMMARY_LINE, A_NORMAL, op_buffer_text(&line));
	op_buffer_resize(&line, 0);
	op_view_breadcrumbs(&line, &screen->view);
	draw_line(TRAIL_LINE, A_BOLD, op_buffer_text(&line));
	draw_rows(screen);
	op_buffer_resize(&line, 0);
	put_foot(&line, screen);
	draw_line(LINES - 1, A_REVERSE, op_buffer_text(&line));
	refresh();
	return op_buffer_check(&line);
}

/* The next key as op_view_press() takes it, or 0. A resize ends the wait too. */
static uint32_t await_key(int wait_ms)
{
	static const struct {
		int kind;
		wint_t code;
		enum op_key key;
	} keys[] = {
		{ KEY_CODE_YES, KEY_UP, OP_KEY_UP },
		{ KEY_CODE_YES, KEY_DOWN, OP_KEY_DOWN },
		{ KEY_CODE_YES, KEY_LEFT, OP_KEY_LEFT },
		{ KEY_CODE_YES, KEY_RIGHT, OP_KEY_RIGHT },
		{ KEY_CODE_YES, KEY_PPAGE, OP_KEY_PAGE_UP },
		{ KEY_CODE_YES, KEY_NPAGE, OP_KEY_PAGE_DOWN },
		{ KEY_CODE_YES, KEY_HOME, OP_KEY_HOME },
		{ KEY_CODE_YES, KEY_END, OP_KEY_END },
		{ KEY_CODE_YES, KEY_ENTER, OP_KEY_ENTER },
		{ KEY_CODE_YES, KEY_BACKSPACE, OP_KEY_ERASE },
		{ OK, '\n', OP_KEY_ENTER },
		{ OK, '\b', OP_KEY_ERASE },
		{ OK, 0x7f, OP_KEY_ERASE },
		{ OK, 0x1b, OP_KEY_ESCAPE },
	};
	wint_t code = 0;

	timeout(wait_ms);

	int kind = get_wch(&code);

	for (size_t i = 0; i < OP_ARRAY_SIZE(keys); i++)
		if (keys[i].kind == kind && keys[i].code == code)
			return keys[i].key;
	return kind == OK ? code : 0;
}

/* Where SIGHUP is ignored, reading a terminal that has gone would fail at once for ever. */
static bool has_hung_up(FILE *in)
{
	struct pollfd input = { .fd = fileno(in) };

	return poll(&input, 1, 0) > 0;
}

/* Takes keys until it is time for a refresh. */
static struct op_error *interact(struct screen *screen, uint64_t delay_ns, FILE *in)
{
	struct op_view *view = &screen->view;
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC), due = now + delay_ns;

	while (!view->ended && (view->paused || now < due)) {
		OP_TRY(draw(screen));

		uint32_t key = await_key(view->paused ? -1 : (int)((due - now) / OP_NS_PER_MS + 1));

		if (key)
			OP_TRY(op_view_press(view, key));
		view->ended |= has_hung_up(in);
		now = op_clock_ns(CLOCK_MONOTONIC);
	}
	return NULL;
}

static struct op_error *open_terminal(struct screen *screen, FILE *in, FILE *out)
{
	screen->terminal = newterm(NULL, out, in);
	if (!screen->terminal)
		return op_error_new(
			OP_ERR_UNSUPPORTED,
			"this terminal's type is unknown; set TERM, or pipe optop into cat");
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	curs_set(0);
	set_escdelay(ESCAPE_DELAY_MS);
	return NULL;
}

struct op_error *op_top_screen(struct op_feed *feed, struct op_top_schedule schedule, FILE *in,
			       FILE *out)
{
	op_cleanup(screen_free) struct screen screen = { 0 };

	/* All that any list may need, so that the keys work on a paused view too. */
	feed->depth = OP_WITH_STACKS;
	feed->keys = op_key_bit(OP_NR_KEYS) - 1;
	screen.view.steps[0].list.key = schedule.by.list[0];
	screen.view.has_first_key = schedule.by.count;
	OP_TRY(op_feed_read(feed, &screen.view.snapshot));
	OP_TRY(op_view_update(&screen.view));
	OP_TRY(open_terminal(&screen, in, out));
	for (uint64_t shown = 1;; shown++) {
		OP_TRY(interact(&screen, schedule.delay_ns, in));
		if (screen.view.ended || shown == schedule.iterations)
			return NULL;
		op_error_free(screen.trouble);
		screen.trouble = op_feed_read(feed, &screen.view.snapshot);
		if (!screen.trouble)
			OP_TRY(op_view_update(&screen.view));
	}
}
