// SPDX-License-Identifier: GPL-3.0-or-later
/* Who may do what with a file. */
#pragma once

#include <stdbool.h>

/*
 * Gives the new file @to the owner, group, mode and extended attributes of @from, and so its access
 * list too. Set-id bits are left out. False if any of it cannot be done.
 */
bool op_rights_copy(int from, int to);
