// SPDX-License-Identifier: GPL-3.0-or-later
/* Methods as a JVM's agents name them: "Lapp/Work;run(I)V" is "void app.Work.run(int)". */
#pragma once

#include "libutil/buffer.h"
#include "libutil/text.h"

/* Appends the readable form, if @raw is such a name. The marks that OProfile adds to it stay. */
bool op_demangle_java(struct op_buffer *out, struct op_span raw);
