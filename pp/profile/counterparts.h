// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Makes the rows of a diff match although a program has moved or was built again. Where the names
 * of one thing differ between the sides, both get a plainer name. All others stay as they are.
 */
#pragma once

#include "pp/profile/function_filter.h"

/* Images lose their folder, and anonymous code its pid and range. */
op_must_check struct op_error *op_match_images(struct op_profile *old, struct op_profile *new);
/*
 * For named profiles. A JIT's functions lose their tier. Where that leaves no doubt which are
 * meant, they also lose their script's folder and their line, and a compiler's clones their suffix.
 * A function that passes the test @stays keeps its name.
 */
op_must_check struct op_error *op_match_functions(struct op_profile *old, struct op_profile *new,
						  op_function_test *stays, const void *arg);
/*
 * For named profiles. An address means the same only in the same build, so unnamed functions lose
 * their placeholders unless both sides have read that build.
 */
op_must_check struct op_error *op_match_placeholders(struct op_profile *old, struct op_profile *new,
						     const struct op_notifier *notifier);
