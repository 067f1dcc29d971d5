// SPDX-License-Identifier: GPL-3.0-or-later
/* Maps the memory of guests, and Xen's own table of which page of a guest each frame is. */
#pragma once

#include <xenctrl.h>

#include "libutil/error.h"

struct op_xen_memory;

/* Borrows @control. NULL, with errno set, on failure. */
struct op_xen_memory *op_xen_memory_open(xc_interface *control);
/* Accepts NULL. */
void op_xen_memory_close(struct op_xen_memory *memory);

/* As the read_pages(), map_pages() and unmap_pages() of struct op_vmm_ops. */
size_t op_xen_memory_read(struct op_xen_memory *memory, uint32_t domain, const uint64_t *frames,
			  size_t count, void *pages);
const void *op_xen_memory_map(struct op_xen_memory *memory, uint32_t domain, const uint64_t *frames,
			      size_t count, bool *ret_readable);
void op_xen_memory_unmap(struct op_xen_memory *memory, const void *pages, size_t count);

/* The number that the PV guest which owns the machine's @frame has given it. */
bool op_xen_memory_physical_frame(struct op_xen_memory *memory, uint64_t frame, uint64_t *ret);
