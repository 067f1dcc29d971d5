// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

/*
 * For the main() of a program that fills some tens of megabytes and exits, and so spends a third of
 * its time on page faults. Freed memory is kept for reuse, and the heap begins with huge pages.
 */
void op_heap_prepare_for_batch(void);
