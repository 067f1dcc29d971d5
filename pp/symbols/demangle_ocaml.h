// SPDX-License-Identifier: GPL-3.0-or-later
/* The symbols that ocamlopt gives to functions: "camlWork__run_87" is "Work.run_87". */
#pragma once

#include "libutil/buffer.h"
#include "libutil/text.h"

/* Appends the readable form, if @raw is such a name. Its number stays, as many are just "fun". */
bool op_demangle_ocaml(struct op_buffer *out, struct op_span raw);
