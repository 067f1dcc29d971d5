// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The vDSO is in no file, so it is taken from memory. One copy serves all processes of an ABI, and
 * any process can write to its own vDSO. So it is never taken from one that is profiled.
 */
#pragma once

#include "daemon/inspect/capture/locate.h"

enum op_vdso_abi {
	OP_VDSO_OURS,
	OP_VDSO_I386, /* on x86-64 */
	OP_VDSO_OTHER,
	OP_NR_VDSO_ABIS
};

/* Which one a process has at @address. @program is that of its executable, or NULL. */
enum op_vdso_abi op_vdso_abi_of(const struct op_binary_outline *program, uint64_t address);

/* Puts the vDSO into a memfd. For i386 that takes a child process, for a moment. */
struct op_located op_vdso_locate(enum op_vdso_abi abi);
