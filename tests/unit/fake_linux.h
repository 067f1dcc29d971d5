// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The memory of a made-up Linux guest, behind a VMM that can only map it. No field lies where a
 * real kernel has it. It needs no cmocka, so fuzz targets use it too, and it aborts when it is
 * full.
 */
#pragma once

#include "daemon/inspect/linux_guest/memory/view.h"

#define FAKE_MEMORY_SIZE (32 << 20)
#define FAKE_DIRECT_MAP UINT64_C(0xffff9a0000000000)
#define FAKE_PAGE_ARRAY UINT64_C(0xffffe50000000000)
#define FAKE_NR_CPUS 4

struct fake_linux {
	struct op_vmm vmm;
	struct op_guest_ref guest;
	struct op_page_root kernel_root;
	/* Every field has 8 bytes, but for arrays and texts. Change what a test needs otherwise. */
	struct op_linux_layout layout;
	struct op_kernel kernel;   /* empty, for the test to fill and to free */
	struct op_linux_view view; /* with no bound on time or text */

	unsigned nr_mapped; /* pages, right now */
	unsigned map_calls;

	int fd;
	uint8_t *ram;
	size_t used;
};

/* In a PV guest, page tables number the frames otherwise than the kernel does. */
struct fake_linux *fake_linux_new(enum op_domain_type type);
void fake_linux_free(struct fake_linux *fake);
OP_DEFINE_CLEANUP(struct fake_linux, fake_linux_free)

/* Zeroed memory in the direct map. It is aligned to @size, if that is a power of two. */
uint64_t fake_alloc(struct fake_linux *fake, size_t size);
/* Room for any one structure. */
uint64_t fake_object(struct fake_linux *fake);
uint64_t fake_string(struct fake_linux *fake, const char *text);

/* The frame behind an @address in the direct map, as page tables number it. */
uint64_t fake_frame_of(const struct fake_linux *fake, uint64_t address);
/* Its struct page. */
uint64_t fake_page_of(const struct fake_linux *fake, uint64_t address);

/* Page tables for a process, with the kernel's half as it is now. @table is a page of the direct
 * map. */
struct op_page_root fake_user_root(struct fake_linux *fake, uint64_t table);

/* Each writes at any address, and maps new pages where there are none. */
void fake_write_in(struct fake_linux *fake, struct op_page_root root, uint64_t address,
		   const void *bytes, size_t size);
void fake_write(struct fake_linux *fake, uint64_t address, const void *bytes, size_t size);
void fake_write_word(struct fake_linux *fake, uint64_t address, uint64_t value);
void fake_set(struct fake_linux *fake, uint64_t object, enum op_linux_field field, uint64_t value);
void fake_set_per_cpu(struct fake_linux *fake, uint32_t cpu, enum op_linux_symbol symbol,
		      uint64_t value);
