// SPDX-License-Identifier: GPL-3.0-or-later
/* The page is constant but for the JSON document in it, so no name is ever written as markup. */
#include "pp/export/export.h"
#include "pp/export/page.h"

struct op_error *op_export_html(const struct op_export *export, FILE *out)
{
	fputs((const char *)op_page_head, out);
	OP_TRY(op_export_json(export, out));
	fputs((const char *)op_page_tail, out);
	return NULL;
}
