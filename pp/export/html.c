// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The page is constant but for its document, which is JSON, compressed and then spelled in base64.
 * So no name is ever written as markup.
 */
#include <math.h>

#include "pp/export/digest_json.h"
#include "pp/export/fold.h"
#include "pp/export/gzip.h"
#include "pp/export/json_text.h"
#include "pp/export/page.h"

#define GROUPS_PER_LINE 1024

static void write_base64(const struct op_buffer *bytes, FILE *out)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	/* Three bytes make a group of four digits. */
	for (size_t at = 0; at < bytes->size; at += 3) {
		const size_t size = OP_MIN(bytes->size - at, (size_t)3);
		uint32_t group = 0;

		for (size_t i = 0; i < size; i++)
			group |= (uint32_t)(uint8_t)bytes->data[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			putc(i <= size ? digits[group >> (18 - 6 * i) & 63] : '=', out);
		if ((at / 3 + 1) % GROUPS_PER_LINE == 0 || at + size == bytes->size)
			putc('\n', out);
	}
}

static struct op_error *put_document(struct op_buffer *out, const struct op_export *export)
{
	op_cleanup(op_digest_free) struct op_digest digest = { 0 };
	op_autobuffer struct op_buffer folded = { 0 };
	double share;

	OP_TRY(op_digest_build(&digest, export));
	OP_TRY(op_fold(&digest, &share));
	if (share) {
		op_buffer_printf(
			&folded,
			"the profile is too large for a page, so stacks, functions and tasks with "
			"less than %.*f %% of an event are folded into " OP_FOLDED_TEXT
			", with totals kept; select less, as with time: or process:, to see them",
			(int)fmax(0, ceil(-log10(100 * share) - 0.01)), 100 * share);
		OP_TRY(op_buffer_check(&folded));
		op_notify(export->notifier, OP_WARNING, "%s", op_buffer_text(&folded));
	}
	op_json_open(out, NULL, "{");
	op_json_string(out, "command", export->title ? export->title : "");
	op_json_text_if_any(out, "folded", op_buffer_text(&folded));
	OP_TRY(op_digest_put_json(out, &digest));
	op_buffer_puts(out, "}\n");
	return op_buffer_check(out);
}

struct op_error *op_export_html(const struct op_export *export, FILE *out)
{
	op_autobuffer struct op_buffer document = { 0 }, packed = { 0 };

	OP_TRY(put_document(&document, export));
	OP_TRY(op_gzip(&document, &packed));
	fputs((const char *)op_page_head, out);
	write_base64(&packed, out);
	fputs((const char *)op_page_tail, out);
	return NULL;
}
