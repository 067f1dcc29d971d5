// SPDX-License-Identifier: GPL-3.0-or-later
/* The page before and after its data. The build generates both from the files in page/. */
#pragma once

extern const unsigned char op_page_head[], op_page_tail[]; /* each ends with a NUL */
