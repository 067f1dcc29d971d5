// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The PV shim is a second Xen, which runs one PV guest inside a PVH domain. The shim has ring 0,
 * and a 64-bit guest's kernel shares ring 3 with its programs, so only the address tells the modes
 * apart. No usual guest runs code at these addresses in these rings.
 */
#pragma once

#include "libop/store/slice.h"

#define OP_XEN_IMAGE_START UINT64_C(0xffff82d000000000)
#define OP_XEN_IMAGE_END UINT64_C(0xffff82d100000000)
#define OP_PV_KERNEL_START UINT64_C(0xffff880000000000)
#define OP_VSYSCALL_PAGE UINT64_C(0xffffffffff600000) /* old Linux programs run code here */

static inline bool op_is_shim_address(uint64_t address)
{
	return address >= OP_XEN_IMAGE_START && address < OP_XEN_IMAGE_END;
}

/*
 * What an HVM or PVH guest ran at @address, where its ring says @mode. The shim counts as kernel
 * and never as Xen: a guest chooses its addresses, and could else put its time down to the host.
 */
static inline enum op_mode op_shim_mode(enum op_mode mode, uint64_t address)
{
	if (mode == OP_MODE_USER && address >= OP_PV_KERNEL_START && address < OP_VSYSCALL_PAGE)
		return OP_MODE_KERNEL;
	return mode;
}
