// SPDX-License-Identifier: GPL-3.0-or-later
/* Where the user is in the live view, and what each key does. It knows nothing of terminals. */
#pragma once

#include "pp/top/board.h"

#define OP_VIEW_FILTER_SIZE 128
#define OP_VIEW_MAX_STEPS 64

/* Keys that are no characters. Unicode ends below them. */
enum op_key {
	OP_KEY_UP = 0x110000,
	OP_KEY_DOWN,
	OP_KEY_LEFT,
	OP_KEY_RIGHT,
	OP_KEY_PAGE_UP,
	OP_KEY_PAGE_DOWN,
	OP_KEY_HOME,
	OP_KEY_END,
	OP_KEY_ENTER,
	OP_KEY_ERASE,
	OP_KEY_ESCAPE,
};

/* Zero it, read a snapshot into it, and call op_view_update(). */
struct op_view {
	struct op_snapshot snapshot;
	struct op_board board;
	size_t cursor;	  /* a row of @board */
	size_t page_rows; /* set by whoever draws */

	/* The lists that are open. The last is shown, and its chosen row is the cursor's. */
	struct op_board_step steps[OP_VIEW_MAX_STEPS];
	size_t level;	    /* the position of that one */
	bool has_first_key; /* else the first list follows the number of domains */
	uint32_t event;
	struct op_event followed; /* the event to find again in the next profile */
	char filter[OP_VIEW_FILTER_SIZE];
	bool typing, paused, ended;
};

/* After @view->snapshot has been replaced. The cursor stays with its row. */
op_must_check struct op_error *op_view_update(struct op_view *view);

/* @key is a character or an enum op_key. */
op_must_check struct op_error *op_view_press(struct op_view *view, uint32_t key);

/* Appends an escaped line: the way to this list, and its filter. */
void op_view_breadcrumbs(struct op_buffer *out, const struct op_view *view);

void op_view_free(struct op_view *view);
