// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/progress.h"

#include <stdarg.h>

#include "libutil/clock.h"

#define FIRST_DRAW_NS (500 * OP_NS_PER_MS)
#define REDRAW_NS (100 * OP_NS_PER_MS)
#define ERASE_LINE "\r\033[K"

static void draw(struct op_progress *progress)
{
	if (!progress->terminal || !*progress->line)
		return;

	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);

	if (now_ns < progress->due_ns)
		return;
	fprintf(progress->terminal, ERASE_LINE "%s...", progress->line);
	progress->shown = true;
	progress->due_ns = now_ns + REDRAW_NS;
}

static void erase(struct op_progress *progress)
{
	if (progress->shown) {
		fputs(ERASE_LINE, progress->terminal);
		progress->shown = false;
		progress->due_ns = 0;
	}
}

static void notify(void *arg, enum op_level level, const char *message)
{
	struct op_progress *progress = arg;
	size_t nr_said = progress->said.list.count;

	if (op_strings_add(&progress->said, message, strlen(message)) < nr_said)
		return;
	erase(progress);
	op_notify(progress->next, level, "%s", message);
	draw(progress);
}

void op_progress_init(struct op_progress *progress, FILE *stream, const struct op_notifier *next)
{
	*progress = (struct op_progress){
		.notifier = { notify, progress },
		.next = next,
		.terminal = stream && isatty(fileno(stream)) ? stream : NULL,
		.due_ns = op_clock_ns(CLOCK_MONOTONIC) + FIRST_DRAW_NS,
	};
}

void op_progress_set(struct op_progress *progress, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(progress->line, sizeof(progress->line), format, args);
	va_end(args);
	draw(progress);
}

void op_progress_clear(struct op_progress *progress)
{
	erase(progress);
	*progress->line = '\0';
}

void op_progress_deinit(struct op_progress *progress)
{
	op_progress_clear(progress);
	op_strings_free(&progress->said);
}
