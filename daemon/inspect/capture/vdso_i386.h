// SPDX-License-Identifier: GPL-3.0-or-later
/* The kernel shows the vDSO of 32-bit programs only to such a program. This makes one. */
#pragma once

/* Runs it with @fd as its output, to which it writes its vDSO; or nothing, if it cannot run. */
void op_vdso_i386_write(int fd);
